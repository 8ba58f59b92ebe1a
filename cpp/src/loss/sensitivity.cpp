// How far a prediction moves between a row and the row with one column stepped.
#include "loss/parts.hpp"

namespace dualfit::detail::losses {
namespace {

/// A step moves a prediction by far less than predictions vary, so its kink is narrower.
constexpr double kTypicalChange = 0.03;
/// With several classes a kink lies along a curve, which straight steps cannot follow if it is
/// sharp.
constexpr double kLeastCurvedKink = 0.01;

void of_prediction(const Loss& loss, const LossInput& in, LossOutput& out) {
  for (int r = 0; r < in.count; ++r) {
    const double start = in.change ? in.start[r] - in.other_start[r] : in.scores[r] - in.other[r];
    const double change = in.change ? in.change[r] - in.other_change[r] : 0;
    const Smooth kink = absolute(start, change, kTypicalChange * loss.spread, in.smoothing);
    out.exact[r] = std::abs(start + change);
    out.value[r] = kink.value;
    out.slope[r] = kink.slope, out.other_slope[r] = -kink.slope;
    out.curvature[r] = kink.curvature;
  }
}

/// The differences in probability before the step that led here.
const double* earlier_differences(const LossInput& in, LossOutput& out) {
  const int size = in.count * in.outputs;
  Buffer<double>& differences = out.auxiliary_mixed;  // no tail is taken of two views
  differences.resize(size);
  for (int i = 0; i < size; ++i) {
    out.slope[i] = in.scores[i] - in.change[i];
    out.other_slope[i] = in.other[i] - in.other_change[i];
  }
  const Probabilities a(in, out.slope.data(), 1, false, out.scratch);
  const Probabilities b(in, out.other_slope.data(), 1, false, out.scratch + 3);
  for (int i = 0; i < size; ++i) differences[i] = a.p[i] - b.p[i];
  return differences.data();
}

/// With several classes it is the total variation: the share of probability that moves.
void of_probability(const Loss&, const LossInput& in, LossOutput& out) {
  const double* before = in.change ? earlier_differences(in, out) : nullptr;
  const Probabilities a(in, in.scores, 1, false, out.scratch);
  const Probabilities b(in, in.other, 1, false, out.scratch + 3);
  const int n = in.count, size = n * in.outputs;
  Smoothing smoothing = in.smoothing;
  if (in.outputs > 1) {
    smoothing.kink = std::max(smoothing.kink, kLeastCurvedKink);
    smoothing.previous_kink = std::max(smoothing.previous_kink, kLeastCurvedKink);
  }
  const auto kink_at = [&](int i) {
    const double now = a.p[i] - b.p[i], start = before ? before[i] : now;
    return absolute(start, now - start, kTypicalChange, smoothing);
  };
  for (int r = 0; r < n && in.outputs == 1; ++r) {
    const Smooth kink = kink_at(r);
    const double da = a.p[r] * a.q[r], db = b.p[r] * b.q[r];
    out.exact[r] = std::abs(a.p[r] - b.p[r]);
    out.value[r] = kink.value;
    out.slope[r] = kink.slope * da, out.other_slope[r] = -kink.slope * db;
    out.curvature[r] = kink.curvature * da * db;
  }
  if (in.outputs == 1) return;
  double *pulls = out.scratch[1].data(), *bends = out.scratch[2].data();
  for (int r = 0; r < n; ++r) {
    double mean_a = 0, mean_b = 0, bend = 0;
    out.exact[r] = out.value[r] = 0;
    for (int i = r; i < size; i += n) {
      const Smooth kink = kink_at(i);
      out.exact[r] += std::abs(a.p[i] - b.p[i]) / 2, out.value[r] += kink.value / 2;
      pulls[i] = kink.slope / 2, bend += bends[i] = kink.curvature * a.p[i] * b.p[i] / 2;
      mean_a += a.p[i] * pulls[i], mean_b += b.p[i] * pulls[i];
    }
    for (int i = r; i < size; i += n) {
      out.slope[i] = a.p[i] * (pulls[i] - mean_a);
      out.other_slope[i] = -b.p[i] * (pulls[i] - mean_b);
    }
    // Each class's kink bends only the direction in which its own probability moves.
    for (int k = 0; in.order == Order::curvature && k < in.pairs(); ++k) {
      const int i = in.first_of(k) * n + r, j = in.second_of(k) * n + r;
      const double p = (a.p[i] + b.p[i]) / 2, q = (a.p[j] + b.p[j]) / 2;
      out.curvature[k * n + r] = (i == j) * bends[i] - bends[i] * q - bends[j] * p + bend * p * q;
    }
  }
}

}  // namespace

std::vector<LossType> of_changes() {
  constexpr unsigned change = T::two_views | T::stepped | T::kinked;
  const Argument step{"step", "a step other than 0, and below 1e30 in size",
                      [](double x) { return x != 0 && std::abs(x) < 1e30; }};
  return {
      {"sensitivity", change | T::classifier | T::bounded, of_probability, 0, step},
      {"sensitivity", change | T::regressor | T::convex, of_prediction, 1, step},
  };
}

}  // namespace dualfit::detail::losses
