#include "train/clipping.hpp"

#include <algorithm>
#include <cmath>

#include "certify/row_losses.hpp"
#include "model/record.hpp"
#include "train/certify.hpp"
#include "train/decisions.hpp"
#include "train/shapes.hpp"
#include "train/verdict.hpp"

namespace dualfit::detail {
namespace {

/// Each solve leaves about the clipped share of the error, and a network's starts afresh.
constexpr int kMostSolves = 30, kMostSolvesOfNetwork = 3;
/// A one-sided limit is moved this many times as far as clipping moved its value.
constexpr double kOvershoot = 1.1;

Evaluation evaluate(const Setup& setup, Plan plan, const Predictor& model,
                    const Resources& resources) {
  measure_shapes(model, setup.specification.constraints, setup.planned->targets.spread, plan);
  const CertifyOptions undeclared;
  const ScoreSource scores = scores_of(model, *setup.design, setup.planned->views, undeclared);
  Evaluation out;
  Team::open(resources, setup.work(), [&](Team& team) {
    out = evaluation(
        plan,
        RowLosses(team, scores, plan, setup.planned->partition, RowLosses::Keep::tails).values());
  });
  return out;
}

std::pair<Evaluation, Evaluation> before_and_after(const Setup& setup, const Plan& plan,
                                                   const Outcome& outcome,
                                                   const Resources& resources) {
  Predictor model = ModelAccess::predictor(setup.model(outcome.model));
  Evaluation clipped = evaluate(setup, plan, model, resources);
  model.clip = clip_of({});
  return {evaluate(setup, plan, model, resources), std::move(clipped)};
}

/// No proof covers models that clip, so none is kept.
void restate(Result& result, const Evaluation& raw, const Evaluation& clipped) {
  const bool met = std::all_of(clipped.lines.begin(), clipped.lines.end(),
                               [](const Line& line) { return line.met; });
  for (std::size_t e = 0; e < result.lines.size(); ++e) {
    const double multiplier = met ? result.lines[e].multiplier : kNaN;
    result.lines[e] = clipped.lines[e];
    result.lines[e].multiplier = multiplier;
  }
  if (result.status == Status::infeasible && !met)
    result.notes.push_back("Before clipping to y_range, no model of this class meets the limits.");
  result.objective += clipped.objective - raw.objective;
  result.status = met ? Status::feasible : Status::unmet;
  result.dual_bound.reset(), result.conflict.clear(), result.conflict_weights.clear();
  result.least_violation = 0;
}

}  // namespace

void restate_clipped(const Setup& setup, const Plan& plan, Outcome& outcome,
                     const Resources& resources) {
  if (!setup.specification.declared.y_range) return;
  const auto [raw, clipped] = before_and_after(setup, plan, outcome, resources);
  restate(outcome.result, raw, clipped);
}

Outcome fit_as_deployed(const Setup& setup, const Plan& plan, const Options& options,
                        const Iterate* warm) {
  Outcome outcome = fit_decisions(setup, plan, options, warm);
  if (!setup.specification.declared.y_range) return outcome;
  Plan aimed = plan;
  for (int solves = 1;; ++solves) {
    const auto [raw, clipped] = before_and_after(setup, plan, outcome, options.resources);
    bool same = solves == 1 && raw.objective == clipped.objective;
    for (std::size_t e = 0; e < raw.lines.size(); ++e)
      same &= raw.lines[e].value == clipped.lines[e].value;
    Result& result = outcome.result;
    if (same && result.status != Status::infeasible) return outcome;

    const bool solved = result.status == Status::optimal || result.status == Status::feasible;
    restate(result, raw, clipped);
    if (result.status == Status::feasible || !solved || result.stop_reason == kStoppedByUser ||
        solves == (setup.fixed() ? kMostSolves : kMostSolvesOfNetwork))
      return outcome;
    for (std::size_t e = 0; e < raw.lines.size(); ++e) {
      const Line& line = clipped.lines[e];
      const double moved = line.value - raw.lines[e].value;
      if (!line.met)
        aimed.entries[e].line.limit =
            line.limit - (line.relation == Relation::equal ? 1 : kOvershoot) * moved;
    }
    lower(aimed);
    const Iterate start = outcome.iterate;
    outcome = fit(setup, aimed, options, outcome.diverged ? nullptr : &start);
  }
}

}  // namespace dualfit::detail
