// A bet b multiplies wealth by 1 + b z for each row, where z = v (u - x). At the true mean u the
// mean wealth over fixed bets is a martingale, which by Ville's inequality ever reaches 1 / delta
// with probability at most delta. Since ln(1 + b z) >= b z - (-ln(1 - b) - b) z^2, sums give a
// floor under it. Wealth rises with u, so a mean that is refuted takes every larger one with it.
#include "stats/sequence.hpp"

#include <algorithm>
#include <cmath>

#include "stats/crossing.hpp"

namespace dualfit::detail {
namespace {

/// From the boldest down, each 0.7 of the last. The least suits about a billion rows.
constexpr int kBets = 24;
constexpr double kBoldest = 0.8, kRatio = 0.7;

double upper(const PowerSums& by_weight, const PowerSums& by_square, double delta) {
  const auto excess = [&](double u) {
    const double gain = u * by_weight.total - by_weight.first, squares = by_square.squares_about(u);
    double wealth = 0, bet = kBoldest;
    for (int i = 0; i < kBets; ++i, bet *= kRatio)
      wealth +=
          std::exp(std::clamp(bet * gain + (std::log1p(-bet) + bet) * squares, -700.0, 700.0));
    return std::log(wealth / kBets * delta);
  };
  return first_crossing(excess, std::min(by_weight.first / by_weight.total, 1.0), 1,
                        1 / (1 + by_weight.total), 1e-3);
}

PowerSums mirrored(const PowerSums& sums) {
  return {sums.total, sums.total - sums.first, sums.squares_about(1)};
}

}  // namespace

Interval anytime_interval(const PowerSums& by_weight, const PowerSums& by_square, double delta) {
  if (!(by_weight.total > 0)) return {0, 1};
  return {1 - upper(mirrored(by_weight), mirrored(by_square), delta / 2),
          upper(by_weight, by_square, delta / 2)};
}

}  // namespace dualfit::detail
