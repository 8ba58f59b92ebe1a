// What a loss can be on any row: from the frozen weights, and from what the user declares.
#pragma once

#include "dualfit/certificate.hpp"
#include "loss/loss.hpp"
#include "model/predictor.hpp"
#include "stats/groups.hpp"

namespace dualfit::detail {

/// Refuses options that are out of range, or that do not suit the model.
void check(const CertifyOptions& options, const Task& task, const Encoding& encoding);

/// Refuses rows that contradict the declared ranges.
void check_declared(const CertifyOptions& options, const Sample& sample);

/// The range of the loss before any tail is taken. Either end may be infinite.
Interval loss_range(const Predictor& model, const Loss& loss, const std::vector<View>& views,
                    const CertifyOptions& options);

/// What to declare so that the loss has a range.
std::string range_advice(const Predictor& model, const Loss& loss);

}  // namespace dualfit::detail
