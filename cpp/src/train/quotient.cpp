#include "train/quotient.hpp"

#include "train/clipping.hpp"

namespace dualfit::detail {
namespace {

/// The tangents converge as Newton's steps do.
constexpr int kMostTangents = 5;
/// In the objective's units. A smaller gain is within the noise of a solve.
constexpr double kLeastGain = 2e-3;

}  // namespace

void restate_objective(const Plan& plan, Outcome& outcome) {
  if (plan.quotient)
    outcome.result.objective +=
        plan.objective_at(outcome.values()) - plan.value(plan.objective, outcome.values());
}

Outcome fit_objective(const Setup& setup, const Plan& plan, const Options& options,
                      const Iterate* warm) {
  Outcome best = fit_as_deployed(setup, plan, options, warm);
  restate_objective(plan, best);
  for (int round = 1; plan.quotient && best.met() && round < kMostTangents; ++round) {
    if (best.result.stop_reason == kStoppedByUser) break;
    Plan moved = plan;
    moved.move_tangent(best.values()), lower(moved);
    Outcome next =
        fit_as_deployed(setup, moved, {options.solver, nullptr, options.resources}, nullptr);
    restate_objective(moved, next);
    const double gain = next.met() ? best.result.objective - next.result.objective : 0;
    if (gain > 0) best = std::move(next);
    if (!(gain > kLeastGain * plan.unit)) break;
  }
  return best;
}

}  // namespace dualfit::detail
