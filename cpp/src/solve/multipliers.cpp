#include "solve/multipliers.hpp"

#include <algorithm>
#include <cmath>

#include "solve/caps.hpp"

namespace dualfit::detail {

using namespace tuning::dual;

Multipliers::Multipliers(const Plan& plan, std::vector<double> sums,
                         std::vector<double> auxiliaries, double spread)
    : plan_(plan),
      spread_(spread),
      sums_(std::move(sums)),
      smooth_(sums_),
      slopes_(sums_.size(), 0.0),
      auxiliaries_(std::move(auxiliaries)),
      integral_(plan.inequalities.size(), 0.0),
      applied_(integral_),
      controls_(plan.inequalities.size()),
      tails_(plan.auxiliaries.size()) {
  for (const Mean& mean : plan.means) total_weight_ = std::max(total_weight_, mean.weight);
}

void Multipliers::observe(const std::vector<BatchSums>& seen) {
  for (std::size_t m = 0; m < seen.size(); ++m) {
    if (!(seen[m].weight > 0)) continue;
    sums_[m] = seen[m].exact / seen[m].weight * plan_.means[m].weight;
    smooth_[m] = seen[m].smooth / seen[m].weight * plan_.means[m].weight;
    slopes_[m] = seen[m].squared_slope / seen[m].weight;
  }
}

/// The mean square of a form's slope in a row's score, all in natural units.
double Multipliers::squared_slope(const Form& form, double unit) const {
  double total = 0;
  for (const Term& term : form.means) {
    const Mean& mean = plan_.means[term.index];
    const double views = plan_.losses[mean.loss].is(LossType::two_views) ? 2 : 1;
    total += views * std::pow(term.weight * spread_ / unit, 2) * slopes_[term.index] *
             total_weight_ / mean.weight;
  }
  return total;
}

double Multipliers::error(std::size_t i) const {
  const Inequality& one = plan_.inequalities[i];
  const double most = one.equality ? 0 : kMarginShare * std::abs(one.form.constant) / one.unit;
  return plan_.value(one.form, estimates()) / one.unit +
         std::min(most, kMarginCost / (std::abs(integral_[i]) + 1e-9));
}

/// The multipliers after `factor` steps, with each cap where their pulls on it cancel.
std::vector<double> Multipliers::stepped(double factor) {
  const auto after = [&](std::size_t i) {
    const double now = integral_[i],
                 stride = factor * (kStrideShare * std::abs(now) + kLeastStride);
    const double change = std::clamp(factor * controls_[i].gain * error(i), -stride, stride);
    return std::clamp(now + change, plan_.inequalities[i].equality ? -kCeiling : 0, kCeiling);
  };
  settle_caps(plan_, sums_.data(), auxiliaries_.data());
  for (int l = 0; l < count_of(auxiliaries_); ++l) {
    if (plan_.auxiliaries[l].tail >= 0) continue;
    double own = 0;
    std::vector<Term> pulls;
    for (const Term& term : plan_.goal.auxiliaries)
      own += term.index == l ? term.weight / plan_.unit : 0;
    for (int i = 0; i < count_of(plan_.inequalities); ++i) {
      for (const Term& term : plan_.inequalities[i].form.auxiliaries) {
        if (term.index == l) pulls.push_back({i, term.weight / plan_.inequalities[i].unit});
      }
    }
    for (double width = 2 * plan_.auxiliaries[l].unit;
         width > kCapPrecision * plan_.auxiliaries[l].unit; width /= 2) {
      double slope = own;
      for (const Term& pull : pulls) slope += pull.weight * after(pull.index);
      if (slope == 0) break;
      auxiliaries_[l] -= slope > 0 ? width : -width;
    }
  }
  std::vector<double> all(integral_.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = after(i);
  return all;
}

/// A tail's auxiliary seeks the point that the worst `share` of rows lie above.
void Multipliers::move_tails(const std::vector<BatchSums>& seen) {
  for (std::size_t l = 0; l < auxiliaries_.size(); ++l) {
    const Auxiliary& auxiliary = plan_.auxiliaries[l];
    if (auxiliary.tail < 0 || !(seen[auxiliary.tail].weight > 0)) continue;
    const double above = -seen[auxiliary.tail].auxiliary_slope / seen[auxiliary.tail].weight;
    const double error = std::clamp(std::log((above + 1e-9) / auxiliary.share), -1.0, 1.0);
    Control& control = tails_[l];
    control.boost = std::clamp(control.boost * (error * control.error < 0 ? 0.5 : kTailGrowth),
                               kLeastTailBoost, kMostTailBoost);
    control.error = error;
    auxiliaries_[l] += kTailStep * control.boost * error * auxiliary.unit;
  }
}

void Multipliers::adapt_boost(std::size_t i, bool idle) {
  Control& control = controls_[i];
  const Inequality& one = plan_.inequalities[i];
  const double now = error(i), limit = -one.form.constant;
  // While the model is still learning, a violation falls of its own accord. One as large as the
  // limit itself seldom falls far enough.
  const bool gross = one.grain == 0 && limit > 0 && now * one.unit > limit;
  const bool mending = !gross && std::abs(now) < kMending * std::abs(control.error);
  const bool reversed = now * control.error < 0;
  control.streak = idle || reversed || mending ? 0 : control.streak + 1;
  const double factor = reversed ? 0.5 : control.streak > 1 ? kBoostGrowth : 1;
  control.boost = std::clamp(control.boost * factor, kLeastBoost, kMostBoost);
  control.error = now;
}

void Multipliers::update(const std::vector<BatchSums>& seen) {
  observe(seen);
  // The objective's mean squared slope stands in for its curvature, as Fisher's information does.
  const double curvature =
      std::clamp(squared_slope(plan_.goal, plan_.unit), kLeastCurvature, kMostCurvature);
  for (std::size_t i = 0; i < controls_.size(); ++i) {
    const Inequality& one = plan_.inequalities[i];
    controls_[i].gain =
        controls_[i].boost * curvature / (squared_slope(one.form, one.unit) + 1e-12);
  }
  std::vector<double> next = stepped(kIntegral);
  for (std::size_t i = 0; i < controls_.size(); ++i) adapt_boost(i, next[i] == 0);
  integral_ = std::move(next);
  guidance_ *= kGuidanceDecay;
  applied_ = stepped(kProportional);
  move_tails(seen);
}

std::vector<double> Multipliers::weights() const {
  std::vector<double> weights(plan_.means.size(), 0.0);
  plan_.add_weights(plan_.goal, 1 / plan_.unit, weights.data());
  if (plan_.guide) plan_.add_weights(*plan_.guide, guidance_, weights.data());
  for (std::size_t i = 0; i < applied_.size(); ++i) {
    plan_.add_weights(plan_.inequalities[i].form, applied_[i] / plan_.inequalities[i].unit,
                      weights.data());
  }
  return weights;
}

bool Multipliers::overruled() const {
  for (std::size_t i = 0; i < controls_.size(); ++i) {
    if (std::abs(integral_[i]) > kCeiling / 10 && integral_[i] * controls_[i].error > kOverruled)
      return true;
  }
  return false;
}

bool Multipliers::climbing() const {
  if (plan_.guide && guidance_ > kGuidanceGone) return true;
  for (std::size_t i = 0; i < controls_.size(); ++i) {
    const Control& control = controls_[i];
    const double size = std::abs(integral_[i]),
                 change = control.gain * control.error * (integral_[i] < 0 ? -1 : 1);
    if (size > 0 && size < kCeiling && change > kClimbing * size) return true;
  }
  return false;
}

}  // namespace dualfit::detail
