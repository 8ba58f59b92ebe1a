// What a loss can be on any row: from the frozen weights, and from what the user declares.
#pragma once

#include "certify/score_source.hpp"
#include "data/encoding.hpp"
#include "dualfit/certificate.hpp"
#include "loss/loss.hpp"

namespace dualfit::detail {

/// The options, with the model's declarations wherever they have none, and a range for each column
/// that "*" stands for. Refuses any that is out of range, or that does not suit the model.
CertifyOptions settle(CertifyOptions options, const Declarations& declared, const Task& task,
                      const Encoding& encoding);

/// Refuses rows that contradict the declared ranges.
void check_declared(const CertifyOptions& options, const Sample& sample);

/// The range of the loss before any tail is taken. Either end may be infinite.
Interval loss_range(const ScoreSource& source, const Loss& loss, const CertifyOptions& options);

/// What to declare so that the loss has a range.
std::string range_advice(const Task& task, const Loss& loss);

}  // namespace dualfit::detail
