// What a loss can be on any row: from the frozen weights, and from what the user declares.
#pragma once

#include "certify/score_source.hpp"
#include "data/encoding.hpp"
#include "dualfit/certificate.hpp"
#include "loss/loss.hpp"

namespace dualfit::detail {

/// Refuses options that are out of range, or that do not suit the model.
void check(const CertifyOptions& options, const Task& task, const Encoding& encoding);

/// Refuses rows that contradict the declared ranges.
void check_declared(const CertifyOptions& options, const Sample& sample);

/// The range of the loss before any tail is taken. Either end may be infinite.
Interval loss_range(const ScoreSource& source, const Loss& loss, const CertifyOptions& options);

/// What to declare so that the loss has a range.
std::string range_advice(const Task& task, const Loss& loss);

}  // namespace dualfit::detail
