// Losses of a classifier's probabilities.
#include <algorithm>
#include <cmath>

#include "loss/parts.hpp"
#include "simd/dispatch.hpp"

namespace dualfit::detail::losses {

Probabilities::Probabilities(const LossInput& in, const double* scores, double width, bool logs,
                             Buffer<double>* scratch)
    : p(scratch[0].data()) {
  double* const logarithms = logs ? scratch[2].data() : nullptr;
  log = logarithms;
  if (in.outputs > 1) {
    softmax(scores, in.count, in.outputs, width, scratch[0].data(), logarithms);
    return;
  }
  q = scratch[1].data();
  simd::kernels().logistic(scores, in.count, 1 / width, scratch[0].data(), scratch[1].data(),
                           logarithms);
}

void softmax_curvature(const LossInput& in, const double* p, const double* weight, double scale,
                       LossOutput& out) {
  if (in.order != Order::curvature) return;
  const int n = in.count;
  double* curvature = out.curvature.data();
  for (int pair = 0; pair < in.pairs(); ++pair, curvature += n) {
    const int k = in.first_of(pair), l = in.second_of(pair);
    for (int r = 0; r < n; ++r)
      curvature[r] = (weight ? weight[r] : scale) * p[k * n + r] * ((k == l) - p[l * n + r]);
  }
}

void class_probability(const LossInput& in, double width, const double* chosen, double sign,
                       double offset, LossOutput& out) {
  const Probabilities at(in, in.scores, width, false, out.scratch);
  const int n = in.count;
  const double gain = sign / width;
  if (in.outputs == 1) {
    double* __restrict value = out.value.data(), * __restrict slope = out.slope.data();
    double* __restrict curvature = out.curvature.data();
    for (int r = 0; r < n; ++r) {
      value[r] = offset + sign * (chosen[r] * at.p[r] + (1 - chosen[r]) * at.q[r]);
      slope[r] = (2 * chosen[r] - 1) * gain * at.p[r] * at.q[r];
      curvature[r] = slope[r] * (at.q[r] - at.p[r]) * std::abs(gain);
    }
    return;
  }
  double* weight = out.scratch[1].data();
  for (int r = 0; r < n; ++r) {
    const int target = static_cast<int>(chosen[r]);
    const double p = at.p[target * n + r];
    out.value[r] = offset + sign * p;
    for (int k = 0; k < in.outputs; ++k)
      out.slope[k * n + r] = gain * p * ((k == target) - at.p[k * n + r]);
    weight[r] = gain * gain * p * (1 - p);
  }
  softmax_curvature(in, at.p, weight, 0, out);
}

namespace {

void log_loss(const Loss&, const LossInput& in, LossOutput& out) {
  const Probabilities at(in, in.scores, 1, true, out.scratch);
  const int n = in.count;
  if (in.outputs == 1) {
    double* __restrict value = out.value.data(), * __restrict slope = out.slope.data();
    double* __restrict curvature = out.curvature.data();
    for (int r = 0; r < n; ++r) {
      const double y = in.targets[r], wrong = (1 - 2 * y) * in.scores[r];
      value[r] = at.log[r] + (wrong + std::abs(wrong)) / 2;
      slope[r] = (1 - y) * at.p[r] - y * at.q[r];
      curvature[r] = at.p[r] * at.q[r];
    }
    return;
  }
  std::copy_n(at.p, n * in.outputs, out.slope.data());
  for (int r = 0; r < n; ++r) {
    const int truth = static_cast<int>(in.targets[r]) * n + r;
    out.value[r] = -at.log[truth];
    // From the other classes, as p - 1 has no digits left in a row that is far on the right side.
    double others = out.slope[truth] = 0;
    for (int k = 0; k < in.outputs; ++k) others += out.slope[k * n + r];
    out.slope[truth] = -others;
  }
  softmax_curvature(in, at.p, nullptr, 1, out);
  for (int r = 0; r < n && in.order == Order::curvature; ++r) {
    const int k = static_cast<int>(in.targets[r]);
    out.curvature[in.own_pair(k) * n + r] = -at.p[k * n + r] * out.slope[k * n + r];
  }
}

void brier(const Loss&, const LossInput& in, LossOutput& out) {
  const Probabilities at(in, in.scores, 1, false, out.scratch);
  const int n = in.count;
  for (int r = 0; r < n && in.outputs == 1; ++r) {
    const double y = in.targets[r], error = (1 - y) * at.p[r] - y * at.q[r],
                 spread = at.p[r] * at.q[r];
    out.value[r] = error * error;
    out.slope[r] = 2 * error * spread;
    out.curvature[r] = 2 * spread * (spread + error * (at.q[r] - at.p[r]));
  }
  if (in.outputs == 1) return;
  for (int r = 0; r < n; ++r) {
    double others = 0;  // as in log_loss, p - 1 would have no digits left
    for (int k = 0; k < in.outputs; ++k) others += k == in.targets[r] ? 0 : at.p[k * n + r];
    const auto error = [&](int k) { return k == in.targets[r] ? -others : at.p[k * n + r]; };
    double value = 0, mean = 0;
    for (int k = 0; k < in.outputs; ++k)
      value += error(k) * error(k), mean += at.p[k * n + r] * error(k);
    out.value[r] = value;
    for (int k = 0; k < in.outputs; ++k)
      out.slope[k * n + r] = 2 * at.p[k * n + r] * (error(k) - mean);
  }
  softmax_curvature(in, at.p, nullptr, 0.7, out);
}

/// Scores that differ by less than this would lose their divergence to cancellation. It is then a
/// series in the central moments of that difference.
constexpr double kSlight = 3e-3;
double slight_kl(double m2, double m3, double m4) {
  return m2 * (1.0 / 2) + m3 * (1.0 / 6) + (m4 - 3 * m2 * m2) * (1.0 / 24);
}

void counterfactual_kl(const Loss&, const LossInput& in, LossOutput& out) {
  const Probabilities a(in, in.scores, 1, true, out.scratch),
      b(in, in.other, 1, true, out.scratch + 3);
  const int n = in.count;
  if (in.outputs == 1) {
    double* __restrict value = out.value.data(), * __restrict slope = out.slope.data();
    double* __restrict other = out.other_slope.data(), * __restrict curvature =
                                                           out.curvature.data();
    for (int r = 0; r < n; ++r) {
      const double s = in.scores[r], t = in.other[r];
      // Seen from the less likely class, or a confident row's small divergence would cancel.
      const double side = std::copysign(1.0, -s), crossed = (side * t + std::abs(t)) / 2;
      const double divergence =
          std::min(a.p[r], a.q[r]) * side * (s - t) + (b.log[r] - a.log[r]) + crossed;
      const double d = t - s, m2 = a.p[r] * a.q[r] * d * d;
      const double slight = slight_kl(m2, m2 * d * (a.q[r] - a.p[r]), m2 * (d * d - 3 * m2));
      value[r] = std::abs(d) < kSlight ? slight : (divergence + std::abs(divergence)) / 2;
      slope[r] = a.p[r] * a.q[r] * (s - t);
      other[r] = b.p[r] - a.p[r];
      curvature[r] = b.p[r] * b.q[r];
    }
    return;
  }
  for (int r = 0; r < n; ++r) {
    double divergence = 0;
    for (int i = r; i < n * in.outputs; i += n) divergence += a.p[i] * (a.log[i] - b.log[i]);
    out.value[r] = std::max(divergence, 0.0);
    if (divergence < kSlight * kSlight) {
      double mean = 0, m2 = 0, m3 = 0, m4 = 0, farthest = 0;
      for (int i = r; i < n * in.outputs; i += n) mean += a.p[i] * (in.other[i] - in.scores[i]);
      for (int i = r; i < n * in.outputs; i += n) {
        const double d = in.other[i] - in.scores[i] - mean, square = a.p[i] * d * d;
        m2 += square, m3 += square * d, m4 += square * d * d;
        farthest = std::max(farthest, std::abs(d));
      }
      if (farthest < kSlight) out.value[r] = slight_kl(m2, m3, m4);
    }
    for (int i = r; i < n * in.outputs; i += n) {
      out.slope[i] = a.p[i] * (a.log[i] - b.log[i] - divergence);
      out.other_slope[i] = b.p[i] - a.p[i];
    }
  }
  softmax_curvature(in, b.p, nullptr, 1, out);
}

void mean_probability(const Loss& loss, const LossInput& in, LossOutput& out) {
  double* chosen = out.scratch[3].data();
  std::fill_n(chosen, in.count, loss.of);
  class_probability(in, 1, chosen, 1, 0, out);
}

void probability_error(const Loss& loss, const LossInput& in, LossOutput& out) {
  mean_probability(loss, in, out);
  for (int r = 0; r < in.count; ++r) out.value[r] -= in.targets[r] == loss.of;
}

}  // namespace

std::vector<LossType> of_probabilities() {
  return {
      {"log_loss", T::classifier | T::convex | T::labeled | T::grows | T::never_zero, log_loss},
      {"brier", T::classifier | T::labeled | T::grows | T::bounded, brier},
      {"mean_prediction", T::classifier | T::of_class, mean_probability},
      {"probability_error", T::classifier | T::of_class | T::labeled | T::internal,
       probability_error},
      {"counterfactual_kl", T::classifier | T::two_views, counterfactual_kl},
  };
}

}  // namespace dualfit::detail::losses
