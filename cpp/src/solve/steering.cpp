#include "solve/steering.hpp"

namespace dualfit::detail {

using namespace tuning::steering;

Steering::Steering(const Plan& plan, double tol)
    : plan_(plan), shifts_(Vector::Zero(count_of(plan.inequalities))) {
  for (const Inequality& one : plan.inequalities) {
    State& state = states_.emplace_back();
    if (one.entry < 0 || one.equality) continue;
    state.least_margin = state.margin =
        one.grain > 0
            ? kGrainShare * std::min(one.grain, kMostGrain)
            : std::min(kInside, kInsideByTol * tol) * std::abs(one.form.constant) / one.unit;
  }
}

void Steering::aim(Newton& newton, const Vector& multipliers, bool met, const Vector* known) {
  const Vector truth = newton.true_inequalities(), &smooth = newton.here().c;
  misses_ = met ? 0 : misses_ + 1;
  for (int i = 0; i < shifts_.size(); ++i) {
    if (known && !std::isnan((*known)[i]))
      shifts_[i] = (*known)[i];
    else if (plan_.inequalities[i].grain > 0)
      follow_rate(i, truth[i], smooth[i], multipliers[i] == 0, met);
    else
      shifts_[i] = truth[i] - smooth[i] + smooth_margin(i, truth[i]);
  }
  started_ = true;
  newton.aim(shifts_);
  if (give_way(newton, truth)) newton.aim(shifts_);
}

/// Steps can circle just outside a curved limit for ever, so in time they aim further in.
double Steering::smooth_margin(int i, double truth) {
  const Inequality& one = plan_.inequalities[i];
  const double most = kInside * std::abs(one.form.constant) / one.unit;
  double& margin = states_[i].margin;
  if (misses_ > kMostMisses && margin > 0 && truth > 0 && truth < most)
    margin = std::min(margin + truth, most);
  return margin;
}

void Steering::follow_rate(int i, double truth, double smooth, bool slack, bool met) {
  State& state = states_[i];
  const double grain = plan_.inequalities[i].grain;
  if (met) state.margin = std::max(state.least_margin, kMarginDecay * state.margin);
  if (truth > 0 && state.reversals > 1 && plan_.inequalities[i].entry >= 0) {
    state.margin +=
        std::min(kMissShare * truth + kMissGrains * grain, kMissShare * grain * state.reversals);
  }
  const double error = truth + state.margin;
  if (slack && error < 0) {
    state.gain = std::min(1.0, kSlackGrowth * state.gain);
  } else if (error * state.error < 0) {
    state.gain = std::max(std::min(state.gain, 1.0) / 2, kLeastGain), ++state.reversals;
  } else {
    const bool stuck = std::abs(smooth + shifts_[i]) < kOnTarget * std::abs(error) &&
                       std::abs(error) > kHardlyMoved * std::abs(state.error);
    state.gain = std::min(state.gain * kGrowth, stuck ? kMostGain : 1.0);
  }
  state.error = error;
  shifts_[i] += (started_ ? state.gain : 1) * (error - smooth - shifts_[i]);
}

/// The two sides of a narrow gap can aim so far in that no room is left between them. Then both are
/// at the ceiling, and neither steers. They start afresh. False if there are none.
bool Steering::give_way(const Newton& newton, const Vector& truth) {
  bool any = false;
  for (int i = 0; i < shifts_.size(); ++i) {
    const double multiplier = std::abs(newton.direction().multipliers[i]);
    if (plan_.inequalities[i].grain == 0 || multiplier < newton.ceiling()) continue;
    State& state = states_[i];
    state.margin *= kMarginYield, state.gain = std::min(state.gain, 1.0);
    const double fresh = truth[i] - newton.here().c[i] + state.margin;
    any |= shifts_[i] > fresh;
    shifts_[i] = std::min(shifts_[i], fresh);
  }
  return any;
}

}  // namespace dualfit::detail
