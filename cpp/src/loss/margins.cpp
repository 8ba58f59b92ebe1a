// Losses of a residual or a margin, and the treatment of kinks.
#include <algorithm>
#include <cmath>

#include "loss/parts.hpp"

namespace dualfit::detail::losses {
namespace {

/// The least t - mu log(t - u) - mu log(t + u): |u| as an interior-point method sees it.
struct Barrier {
  Barrier(double u, double mu)
      : root(std::sqrt(u * u + mu * mu)), t(mu + root), curvature(mu / (root * t)) {
    const double near = mu + mu * mu / (root + std::abs(u)), far = t + std::abs(u);
    above = u > 0 ? near : far, below = u > 0 ? far : near;
  }
  double root, t, curvature;
  double above, below;  // t - u and t + u, without cancellation
};

}  // namespace

/// |u| at u = start + change, smoothed by the barrier.
///
/// Newton's method on that alone takes tiny steps once the kink is sharp. So the slope is also
/// predicted from the start of the step, as a dual variable z in [-1, 1], and the curvature is that
/// of a primal-dual method at z, though no row keeps any state. The line z u is below |u|
/// everywhere, which is what a proof needs.
Smooth absolute(double start, double change, double scale, const Smoothing& smoothing) {
  const double u = start + change, mu = scale * smoothing.kink;
  const Barrier before(start, scale * smoothing.previous_kink);
  const double moved = before.curvature * change;
  if (smoothing.minorant) {
    // The barrier's own slope would leave the line mu short in every row, however far from the
    // kink.
    const double wide = scale * smoothing.previous_kink;
    const double short_by = wide * std::min(1.0, 0.03 + 3 * wide / before.root);
    const double z = std::clamp(start / (before.root + short_by) + moved, -1.0, 1.0);
    return {z * u, z, 0};
  }
  const auto dual = [](double old, double by) { return std::clamp(old + by, 0.1 * old, 2.0); };
  const Barrier now(u, mu);
  const double up = dual(before.below / before.t, moved) / now.above;
  const double down = dual(before.above / before.t, -moved) / now.below;
  return {now.root - mu * std::log(now.t / scale), u / now.t, 2 * up * down / (up + down)};
}

namespace {

/// max(low u, high u), where u = offset + sign * score and `line(r)` gives (offset, sign).
template <class Line>
void two_slopes(const Loss& loss, const LossInput& in, double low, double high, Line line,
                LossOutput& out) {
  const double middle = (high + low) / 2, half = (high - low) / 2;
  for (int r = 0; r < in.count; ++r) {
    const auto [offset, sign] = line(r);
    const double start = offset + sign * (in.change ? in.start[r] : in.scores[r]);
    const double change = in.change ? sign * in.change[r] : 0, u = start + change;
    const Smooth kink = absolute(start, change, loss.spread, in.smoothing);
    out.exact[r] = std::max(low * u, high * u);
    out.value[r] = middle * u + half * kink.value;
    out.slope[r] = sign * (middle + half * kink.slope);
    out.curvature[r] = half * kink.curvature;
  }
}

auto residual(const LossInput& in) {
  return [&in](int r) { return std::pair(in.targets[r], -1.0); };
}

void squared_error(const Loss&, const LossInput& in, LossOutput& out) {
  for (int r = 0; r < in.count; ++r) {
    const double error = in.scores[r] - in.targets[r];
    out.value[r] = error * error;
    out.slope[r] = 2 * error;
    out.curvature[r] = 2;
  }
}

/// Less the parameter, so that scores far from zero can be summed without loss.
void mean_score(const Loss& loss, const LossInput& in, LossOutput& out) {
  for (int r = 0; r < in.count; ++r) out.value[r] = in.scores[r] - loss.parameter;
  std::fill_n(out.slope.data(), in.count, 1.0);
  std::fill_n(out.curvature.data(), in.count, 0.0);
}

void huber(const Loss& loss, const LossInput& in, LossOutput& out) {
  const double delta = loss.parameter, kink = loss.spread * in.smoothing.kink;
  for (int r = 0; r < in.count; ++r) {
    const double error = in.scores[r] - in.targets[r], size = std::abs(error);
    const double slope = std::clamp(error, -delta, delta);
    out.exact[r] = out.value[r] = slope * (error - slope / 2);
    out.slope[r] = slope;
    // The straight parts borrow a curvature that fades with the kink, and is full for a row that
    // has just crossed zero. Without it a small delta leaves Newton's method nothing to go on.
    const bool crossed = in.change && error * (in.start[r] - in.targets[r]) < 0;
    const double fade = crossed ? 1 : std::min(1.0, std::pow(kink / size, 2));
    out.curvature[r] = size <= delta ? 1 : fade * delta / size;
  }
}

void hinge(const Loss& loss, const LossInput& in, LossOutput& out) {
  two_slopes(loss, in, 0, 1, [&in](int r) { return std::pair(1.0, 1 - 2 * in.targets[r]); }, out);
}

void absolute_error(const Loss& loss, const LossInput& in, LossOutput& out) {
  two_slopes(loss, in, -1, 1, residual(in), out);
}

void pinball(const Loss& loss, const LossInput& in, LossOutput& out) {
  two_slopes(loss, in, loss.parameter - 1, loss.parameter, residual(in), out);
}

}  // namespace

std::vector<LossType> of_margins() {
  constexpr unsigned penalty = T::convex | T::labeled | T::grows;
  constexpr unsigned error = T::regressor | T::residual | penalty;
  const Argument delta{"delta", "a positive, finite delta",
                       [](double x) { return x > 0 && std::isfinite(x); }};
  const Argument quantile{"quantile", "a quantile between 0 and 1",
                          [](double x) { return x > 0 && x < 1; }};
  return {
      {"hinge", T::classifier | penalty | T::kinked | T::binary, hinge},
      {"squared_error", error, squared_error, 2},
      {"absolute_error", error | T::kinked, absolute_error, 1},
      {"huber", error | T::kinked, huber, 2, delta},
      {"pinball", error | T::kinked, pinball, 1, quantile},
      {"mean_prediction", T::regressor | T::affine, mean_score, 1},
  };
}

void tail(const Loss& loss, const LossInput& in, LossOutput& out) {
  const int n = in.count, outputs = in.outputs;
  Buffer<double>&start = out.auxiliary_slope,
  &change = out.auxiliary_curvature;  // overwritten row by row
  start.resize(n), change.assign(n, -in.auxiliary_change);
  out.auxiliary_mixed.resize(n * outputs);
  if (in.change) {
    LossInput before = in;
    before.scores = in.start, before.change = nullptr, before.order = Order::slope;
    before.smoothing = {in.smoothing.previous_kink, in.smoothing.previous_kink};
    loss.type->evaluate(loss, before, out);
    for (int r = 0; r < n; ++r) start[r] = out.value[r] - in.auxiliary;
    for (int i = 0; i < n * outputs; ++i) change[i % n] += out.slope[i] * in.change[i];
  }
  loss.type->evaluate(loss, in, out);
  if (out.exact.empty()) out.exact = out.value;
  const double auxiliary = in.auxiliary + in.auxiliary_change;
  for (int r = 0; r < n; ++r) {
    const double u = out.value[r] - auxiliary, from = in.change ? start[r] : u;
    // A proof needs the predicted slope alone, and needs it linear in the step.
    const Smooth kink =
        absolute(from, in.smoothing.minorant ? change[r] : u - from, loss.unit, in.smoothing);
    const double slope = (1 + kink.slope) / 2, curvature = kink.curvature / 2;
    out.exact[r] = std::max(out.exact[r] - auxiliary, 0.0);
    out.value[r] = in.smoothing.minorant ? slope * u : (u + kink.value) / 2;
    out.auxiliary_slope[r] = -slope;
    out.auxiliary_curvature[r] = curvature;
    for (int k = 0; k < outputs; ++k)
      out.auxiliary_mixed[k * n + r] = -curvature * out.slope[k * n + r];
    for (int i = 0; in.order == Order::curvature && i < in.pairs(); ++i) {
      double& entry = out.curvature[i * n + r];
      entry = slope * entry -
              out.auxiliary_mixed[in.first_of(i) * n + r] * out.slope[in.second_of(i) * n + r];
    }
    for (int k = 0; k < outputs; ++k) out.slope[k * n + r] *= slope;
  }
}

}  // namespace dualfit::detail::losses
