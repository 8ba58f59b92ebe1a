#include "stats/betting.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "stats/arguments.hpp"
#include "stats/crossing.hpp"

namespace dualfit::detail {
namespace {

/// The share of its wealth that the bettor may lose on one row.
constexpr double kMaxStake = 0.75;

/// A bettor bets, turn by turn, that the mean of values in [0, 1] is below u: each row multiplies
/// its wealth by 1 + bet * v * (u - x). At the true mean the wealth is a martingale, so by Ville's
/// inequality it ever reaches 1 / delta with probability at most delta.
class Bettor {
 public:
  Bettor(double rows, double delta) : target_(-std::log(delta)), budget_(2 * target_ / rows) {}

  /// The variance is that of earlier turns only: a bet must not see its own outcome.
  void take_turn(const Bin& bin) {
    bets_.push_back(std::sqrt(budget_ * (rows_ + 1) / squares_));
    rows_ += bin.rows, weight_ += bin.by_weight.total, total_ += bin.by_weight.first;
    squares_ += bin.by_square.squares_about((0.5 + total_) / (1 + weight_));
  }

  double bet(std::size_t turn, double u) const {
    return std::min(bets_[turn], u < 1 ? kMaxStake / (1 - u) : HUGE_VAL);
  }

  /// A mean, from the sample's own upwards, that is refuted. The true wealth rises with u, so every
  /// larger mean is refuted too, even if `log_peak_wealth` gives only a floor under it.
  template <class Wealth>
  double first_refuted(const Wealth& log_peak_wealth) const {
    if (!(weight_ > 0)) return 1;
    const double expected_width = (std::sqrt(2 * target_ * squares_) + target_) / (1 + weight_);
    return first_crossing([&](double u) { return log_peak_wealth(u) - target_; }, total_ / weight_,
                          1, expected_width, 1e-3);
  }

 private:
  double target_, budget_;
  double rows_ = 0, weight_ = 0, total_ = 0, squares_ = 0.25;
  std::vector<double> bets_;
};

/// From [0, 1] back to the range. A lower bound plays the game on 1 - x.
double in_range(double u, Interval range, int side) {
  const double length = range.upper - range.lower;
  return std::clamp(side > 0 ? range.lower + u * length : range.upper - u * length, range.lower,
                    range.upper);
}

double bet_by_row(const BoundedSample& sample, int side, double delta) {
  require_open_unit("delta", delta);
  require_valid(sample);
  if (sample.low == sample.high) return sample.low;
  const double zero = side > 0 ? sample.low : sample.high;
  const double length = side * (sample.high - sample.low);
  const auto value = [&](std::size_t row) { return (sample.values[row] - zero) / length; };
  const auto weight = [&](std::size_t row) {
    return sample.weights ? sample.weights[row] / sample.max_weight : 1;
  };
  Bettor bettor(static_cast<double>(sample.size), delta);
  for (std::size_t row = 0; row < sample.size; ++row)
    bettor.take_turn(Bin::of_row(value(row), weight(row)));

  // Wealth is a running product, moved into a logarithm only before it could overflow or underflow:
  // a logarithm for every row would cost several times the rest of the pass.
  const auto log_peak_wealth = [&](double u) {
    double log_peak = -HUGE_VAL, log_banked = 0;
    for (std::size_t row = 0; row < sample.size;) {
      double wealth = 1, peak = 0;
      for (; row < sample.size && wealth > 1e-200 && wealth < 1e200; ++row) {
        wealth *= 1 + bettor.bet(row, u) * weight(row) * (u - value(row));
        peak = std::max(peak, wealth);
      }
      log_peak = std::max(log_peak, log_banked + std::log(peak));
      log_banked += std::log(wealth);
    }
    return log_peak;
  };
  return in_range(bettor.first_refuted(log_peak_wealth), {sample.low, sample.high}, side);
}

/// c(z) = (z - ln(1 + z)) / z^2, which is convex, and falls as z rises.
double bend(double z) {
  return std::abs(z) < 1e-4 ? 0.5 - z / 3 + z * z / 4 : (z - std::log1p(z)) / (z * z);
}

/// A floor under the sum of ln(1 + v z) over a bin, for z = bet * (u - x), which is at least z0.
/// Each term is v z - c(v z) v^2 z^2, and c(v z) <= c(v z0) <= (1 - v) c(0) + v c(z0).
double least_log_gain(const Bin& bin, double bet, double u) {
  const double loss = bin.by_square.squares_about(u) / 2 +
                      (bend(bet * (u - bin.span.upper)) - 0.5) * bin.by_cube.squares_about(u);
  return bet * (u * bin.by_weight.total - bin.by_weight.first) - bet * bet * loss;
}

}  // namespace

double betting_upper(const BoundedSample& sample, double delta) {
  return bet_by_row(sample, 1, delta);
}

double betting_lower(const BoundedSample& sample, double delta) {
  return bet_by_row(sample, -1, delta);
}

double betting_bound(const Batches& batches, int side, double delta) {
  std::vector<std::vector<Bin>> turns = batches.histograms;
  std::vector<Bin> wholes(turns.size());
  double rows = 0;
  for (std::size_t turn = 0; turn < turns.size(); ++turn) {
    for (Bin& bin : turns[turn]) {
      if (side < 0) bin = bin.mapped(1, -1);
      wholes[turn].add(bin), rows += bin.rows;
    }
  }
  Bettor bettor(rows, delta);
  for (const Bin& whole : wholes) bettor.take_turn(whole);

  const auto log_peak_wealth = [&](double u) {
    double log_peak = -HUGE_VAL, log_wealth = 0;
    for (std::size_t turn = 0; turn < turns.size(); ++turn) {
      const double bet = bettor.bet(turn, u);
      for (const Bin& bin : turns[turn]) log_wealth += least_log_gain(bin, bet, u);
      log_peak = std::max(log_peak, log_wealth);
    }
    return log_peak;
  };
  return in_range(bettor.first_refuted(log_peak_wealth), batches.range, side);
}

}  // namespace dualfit::detail
