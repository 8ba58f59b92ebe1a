// The two things that the stochastic loop trains. Both take Adam's steps on a loss of order 1, and
// `l2` is relative to that loss.
#pragma once

#include "model/backprop.hpp"
#include "model/feature_rows.hpp"

namespace dualfit::detail {

/// A whole network, in float. `unit` is the natural scale of the objective.
std::unique_ptr<Learner> network_learner(const NetworkShape& shape, Buffer<float> weights,
                                         bool intercept, double l2, double unit,
                                         const Design& design, const std::vector<View>& views,
                                         OutputScale output);

/// A head on fixed features. `spread` is the natural scale of a score.
std::unique_ptr<Learner> head_learner(const FeatureRows& rows, std::vector<double> theta, double l2,
                                      double unit, double spread);

}  // namespace dualfit::detail
