// The functions behind the catalogue, and what they share.
#pragma once

#include "loss/loss.hpp"

namespace dualfit::detail::losses {

using Function = void(const Loss&, const LossInput&, LossOutput&);

Function log_loss, brier, counterfactual_kl, mean_probability;  // probability.cpp
Function accuracy, error_rate, positive_rate, negative_rate, true_positives,
    flip_rate;                                                              // rates.cpp
Function squared_error, mean_score, huber, hinge, absolute_error, pinball;  // margins.cpp
Function custom;                                                            // custom.cpp
/// Evaluates max(loss - level, 0).
Function tail;

/// The probabilities at scores / width. With one output, p is of the second class and q of the
/// first, and `log` holds log(1 + exp(-|s|)); with several, `log` holds log p and q is null.
struct Probabilities {
  Probabilities(const LossInput& in, const double* scores, double width, bool logs,
                Buffer<double>* scratch);
  const double *p, *q = nullptr, *log = nullptr;
};

/// Writes sign * P(class chosen[r]) + offset at this width, with its derivatives.
void class_probability(const LossInput& in, double width, const double* chosen, double sign,
                       double offset, LossOutput& out);

/// Writes the curvature weight[r] * (diag(p) - pp'), or with null weights `scale` times that.
void softmax_curvature(const LossInput& in, const double* p, const double* weight, double scale,
                       LossOutput& out);

}  // namespace dualfit::detail::losses
