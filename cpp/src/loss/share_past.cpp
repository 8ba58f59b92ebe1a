// Whether a row's loss is above a limit, with the smooth surrogate that gradients follow.
#include <utility>

#include "loss/parts.hpp"

namespace dualfit::detail::losses {
namespace {

/// The logits that the surrogate gains as the loss goes one natural scale past its limit.
constexpr double kSteepness = 3;
constexpr double kKink = 0.05;  // of that scale

}  // namespace

// The surrogate is logistic in the logarithm of the distance, so that far rows still pull.
void share_past(const Loss& loss, const LossInput& in, LossOutput& out) {
  const double limit = *loss.past, scale = loss.scale_at(limit);
  Loss whole = loss;
  whole.past.reset();
  LossInput inner = in;
  inner.start = inner.change = nullptr;
  inner.smoothing.kink = inner.smoothing.previous_kink = kKink * scale / loss.unit;
  // Scores that are given less an origin leave an affine loss short of it too.
  const double lacking = whole.affine() ? std::exchange(whole.origin, 0) : 0;
  whole.evaluate(inner, out);
  if (out.exact.empty()) out.exact = out.value;
  const int n = in.count, outputs = in.outputs;
  const bool apart = loss.is(LossType::two_views);
  const double gain = kSteepness / in.smoothing.width;
  for (int r = 0; r < n; ++r) {
    const double distance = (out.exact[r] + lacking - limit) / scale, far = 1 + std::abs(distance);
    out.exact[r] = std::isnan(distance) ? kNaN : distance > 0;
    const double p = 1 / (1 + std::exp(-std::copysign(gain * std::log(far), distance)));
    const double pace = gain / (far * scale), slope = p * (1 - p) * pace;
    const double bend = std::max(slope * pace * (1 - 2 * p), 0.0);
    out.value[r] = in.order == Order::value ? out.exact[r] : p;
    for (int i = 0; in.order == Order::curvature && i < in.pairs(); ++i) {
      double& entry = out.curvature[i * n + r];
      entry = slope * entry +
              bend * out.slope[in.first_of(i) * n + r] * out.slope[in.second_of(i) * n + r];
    }
    for (int i = r; i < n * outputs; i += n) {
      out.slope[i] *= slope;
      if (apart) out.other_slope[i] *= slope;
    }
  }
}

}  // namespace dualfit::detail::losses
