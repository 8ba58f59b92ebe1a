// Tweedie's deviances, for counts and amounts, as functions of the logarithm s of the mean m.
//
// With the power p, t = s - log y and E(a) = (exp(a t) - 1) / a, which is t at a = 0:
//   d = 2 y^(2-p) (E(2-p) - E(1-p))   if y > 0,
//   d = 2 m^(2-p) / (2-p)             if y = 0.
// That is the usual formula, in a form that loses no digits where m is near y, or p near 1 or 2.
#include <algorithm>
#include <cmath>

#include "loss/parts.hpp"
#include "simd/dispatch.hpp"

namespace dualfit::detail::losses {
namespace {

/// A solver's step may land anywhere. Means stay within this power of e, and their squares finite.
constexpr double kLargestLog = 300;
/// On the identity link, predictions below this share of the mean target are pushed back up.
constexpr double kFloor = 1e-4;

struct Derivatives {
  double value = 0, slope = 0, curvature = 0;
};

Derivatives of_logarithm(double s, double y, double power) {
  const double a = 2 - power, b = 1 - power;
  if (y <= 0) {
    if (a <= 0) return {};  // no mean counts such a row
    const double slope = 2 * std::exp(a * s);
    return {slope / a, slope, a * slope};
  }
  const double log_y = y == 1 ? 0 : std::log(y), t = s - log_y;
  const double size = 2 * (a == 0 ? 1 : b == 0 ? y : std::exp(a * log_y));
  const double up = a == 0 ? 0 : std::expm1(a * t), down = b == 0 ? 0 : std::expm1(b * t);
  return {size * ((a == 0 ? t : up / a) - (b == 0 ? t : down / b)), size * (up - down),
          size * (a * (up + 1) - b * (down + 1))};
}

Derivatives of_mean(double mean, double y, double power) {
  const Derivatives d = of_logarithm(std::log(mean), y, power);
  return {d.value, d.slope / mean, (d.curvature - d.slope) / mean / mean};
}

/// A deviance is infinite unless the mean is positive, and a solver's step may land anywhere. So
/// below the floor the stand-in is a steep parabola, and only the true value is infinite.
void on_identity_link(const Loss& loss, const LossInput& in, LossOutput& out) {
  const double floor = kFloor * loss.typical;
  out.exact.resize(in.count);
  for (int r = 0; r < in.count; ++r) {
    const double mean = in.scores[r], y = in.targets[r];
    Derivatives d = of_mean(std::max(mean, floor), y, loss.parameter);
    out.exact[r] = d.value;
    if (mean < floor) {
      out.exact[r] = mean > 0 ? of_mean(mean, y, loss.parameter).value : kInfinity;
      const double below = mean - floor;
      const double steep = std::max(d.curvature, loss.unit / floor / floor);
      d = {d.value + below * (d.slope + below * steep / 2), d.slope + below * steep, steep};
    }
    out.value[r] = d.value, out.slope[r] = d.slope, out.curvature[r] = std::max(d.curvature, 0.0);
  }
}

void deviance(const Loss& loss, const LossInput& in, LossOutput& out) {
  if (!loss.log_link) return on_identity_link(loss, in, out);
  // Most rows have no claim, and need only this one exponential.
  const double a = 2 - loss.parameter, over_a = a > 0 ? 1 / a : 0;
  double* const powers = out.scratch[0].data();
  simd::kernels().exponential(in.scores, in.count, 0, a, std::abs(a) * kLargestLog, powers);
  for (int r = 0; r < in.count; ++r) {
    const double s = std::clamp(in.scores[r], -kLargestLog, kLargestLog), slope = 2 * powers[r];
    const Derivatives d = in.targets[r] <= 0 && a > 0
                              ? Derivatives{slope * over_a, slope, a * slope}
                              : of_logarithm(s, in.targets[r], loss.parameter);
    out.value[r] = d.value, out.slope[r] = d.slope, out.curvature[r] = std::max(d.curvature, 0.0);
  }
}

void outcome(const Loss&, const LossInput& in, LossOutput& out) {
  std::copy_n(in.targets, in.count, out.value.data());
  std::fill_n(out.slope.data(), in.count, 0.0);
  std::fill_n(out.curvature.data(), in.count, 0.0);
}

}  // namespace

std::vector<LossType> of_amounts() {
  constexpr unsigned traits = T::regressor | T::labeled | T::grows | T::deviance;
  const Argument power{"power", "a power from 1 to 3 (for 0, use squared_error)",
                       [](double x) { return x >= 1 && x <= 3; }};
  return {
      {"poisson", traits, deviance},
      {"gamma", traits, deviance},
      {"tweedie", traits, deviance, 0, power},
      {"outcome", T::regressor | T::labeled | T::constant | T::internal, outcome, 1},
  };
}

void through_logarithm(const Loss& loss, const LossInput& in, LossOutput& out) {
  const int n = in.count;
  const auto mean = [](double s) { return std::exp(std::min(s, kLargestLog)); };
  out.means.resize(6 * n);
  LossInput means = in;
  means.scores = out.means.data();
  if (in.change) means.start = &out.means[n], means.change = &out.means[2 * n];
  for (int r = 0; r < n; ++r) out.means[r] = mean(in.scores[r]);
  for (int r = 0; in.change && r < n; ++r)
    out.means[n + r] = mean(in.start[r]), out.means[2 * n + r] = out.means[r] - out.means[n + r];
  const bool apart = loss.is(LossType::two_views);
  double* const other = &out.means[3 * n];
  means.other = other, means.other_start = other + n, means.other_change = other + 2 * n;
  for (int r = 0; apart && r < n; ++r) other[r] = mean(in.other[r]);
  for (int r = 0; apart && in.change && r < n; ++r)
    other[n + r] = mean(in.other_start[r]), other[2 * n + r] = other[r] - other[n + r];
  (loss.auxiliary < 0 ? loss.type->evaluate : tail)(loss, means, out);
  for (int r = 0; r < n; ++r) {
    const double m = out.means[r];
    out.slope[r] *= m;
    if (apart) {
      out.other_slope[r] *= other[r], out.curvature[r] *= m * other[r];
      continue;
    }
    out.curvature[r] = out.curvature[r] * m * m + std::max(out.slope[r], 0.0);
    if (loss.auxiliary >= 0) out.auxiliary_mixed[r] *= m;
  }
}

}  // namespace dualfit::detail::losses

std::optional<double> dualfit::detail::power_of(const std::optional<Measure>& measure) {
  if (!measure) return {};
  if (measure->name == "poisson") return 1;
  if (measure->name == "gamma") return 2;
  if (measure->name == "tweedie") return measure->number;
  for (const Measure& operand : measure->operands) {
    if (const auto power = power_of(operand)) return power;
  }
  return {};
}
