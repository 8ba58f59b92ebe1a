// What the families of losses offer, and what they share.
#pragma once

#include "base/decision.hpp"
#include "loss/loss.hpp"

namespace dualfit::detail::losses {

using T = LossType;

std::vector<LossType> of_probabilities();  // probability.cpp
std::vector<LossType> of_margins();        // margins.cpp
std::vector<LossType> of_decisions();      // rates.cpp
std::vector<LossType> of_amounts();        // deviances.cpp
std::vector<LossType> of_changes();        // sensitivity.cpp
std::vector<LossType> of_the_user();       // custom.cpp

struct Smooth {
  double value, slope, curvature;
};

/// |u| at u = start + change, rounded off over a share of `scale`.
Smooth absolute(double start, double change, double scale, const Smoothing& smoothing);

/// Evaluates the indicator that the loss is above `past`.
void share_past(const Loss& loss, const LossInput& in, LossOutput& out);

/// Evaluates max(loss - auxiliary, 0).
void tail(const Loss& loss, const LossInput& in, LossOutput& out);

/// Evaluates a loss of the prediction at scores that are its logarithm.
void through_logarithm(const Loss& loss, const LossInput& in, LossOutput& out);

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
