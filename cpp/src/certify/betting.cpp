#include "certify/betting.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "certify/arguments.hpp"
#include "certify/crossing.hpp"

namespace dualfit::detail {
namespace {

constexpr double kMaxStake = 0.75;  // the share of its wealth that the gambler may lose on one row

// A gambler bets, row by row, that the mean is below u. At the true mean the wealth is a
// martingale, so by Ville's inequality it ever reaches 1 / delta with probability at most delta.
class Gambler {
 public:
  // Values are mapped to [0, 1] with `zero` at 0 and `one` at 1; swapping them gives a lower bound.
  Gambler(const BoundedSample& sample, double zero, double one, double delta)
      : sample_(sample), zero_(zero), length_(one - zero), target_(-std::log(delta)) {
    bets_.reserve(sample.size);
    const double budget = 2 * target_ / static_cast<double>(sample.size);
    double squares = 0.25;
    for (std::size_t row = 0; row < sample.size; ++row) {
      // The variance is that of earlier rows only: a bet must not see its own outcome.
      bets_.push_back(std::sqrt(budget * static_cast<double>(row + 1) / squares));
      const double v = weight(row), x = value(row);
      total_weight_ += v;
      total_ += v * x;
      const double residual = v * (x - (0.5 + total_) / (1 + total_weight_));
      squares += residual * residual;
    }
    expected_width_ = (std::sqrt(2 * target_ * squares) + target_) / (1 + total_weight_);
  }

  // The least mean, from the sample's own upwards, that the gambler refutes; in the sample's units.
  double bound() const {
    const auto excess = [this](double u) { return log_peak_wealth(u) - target_; };
    const double u = total_weight_ > 0
                         ? first_crossing(excess, total_ / total_weight_, 1, expected_width_, 1e-3)
                         : 1;
    return std::clamp(zero_ + u * length_, sample_.low, sample_.high);
  }

 private:
  double value(std::size_t row) const { return (sample_.values[row] - zero_) / length_; }

  double weight(std::size_t row) const {
    return sample_.weights ? sample_.weights[row] / sample_.max_weight : 1;
  }

  // Wealth is a running product, moved into a logarithm only before it could overflow or underflow:
  // a logarithm for every row would cost several times the rest of the pass.
  double log_peak_wealth(double u) const {
    const double cap = u < 1 ? kMaxStake / (1 - u) : HUGE_VAL;
    double log_peak = -HUGE_VAL, log_banked = 0;
    for (std::size_t row = 0; row < sample_.size;) {
      double wealth = 1, peak = 0;
      for (; row < sample_.size && wealth > 1e-200 && wealth < 1e200; ++row) {
        wealth *= 1 + std::min(bets_[row], cap) * weight(row) * (u - value(row));
        peak = std::max(peak, wealth);
      }
      log_peak = std::max(log_peak, log_banked + std::log(peak));
      log_banked += std::log(wealth);
    }
    return log_peak;
  }

  BoundedSample sample_;
  double zero_, length_, target_;
  double total_ = 0, total_weight_ = 0, expected_width_ = 0;
  std::vector<double> bets_;
};

double betting_bound(const BoundedSample& sample, double zero, double one, double delta) {
  require_open_unit("delta", delta);
  require_valid(sample);
  if (sample.size == 0 || zero == one) return one;
  return Gambler(sample, zero, one, delta).bound();
}

}  // namespace

double betting_upper(const BoundedSample& sample, double delta) {
  return betting_bound(sample, sample.low, sample.high, delta);
}

double betting_lower(const BoundedSample& sample, double delta) {
  return betting_bound(sample, sample.high, sample.low, delta);
}

}  // namespace dualfit::detail
