#include "train/decisions.hpp"

#include "base/text.hpp"
#include "train/generalize.hpp"
#include "train/scores/calibration.hpp"

namespace dualfit::detail {
namespace {

constexpr std::size_t kMostNamed = 5;

void record_expected(const Plan& plan, const std::vector<std::optional<Line>>& expected,
                     Outcome& outcome) {
  std::vector<std::string> missed;
  for (std::size_t e = 0; e < expected.size(); ++e) {
    if (!expected[e]) continue;
    outcome.result.lines[e].expected = expected[e]->value;
    if (!expected[e]->met && expected[e]->relation != Relation::equal)
      missed.push_back(concat(plan.entries[e].line.name, " at ", rough_text(expected[e]->value)));
  }
  if (missed.empty() || !outcome.met()) return;
  if (missed.size() > kMostNamed) missed.resize(kMostNamed), missed.push_back("and others");
  outcome.result.warnings.push_back(concat(
      "Met on the training rows, but expected to be missed on new ones: ", join(missed, "; "),
      ". More rows, a simpler model or a looser limit would help."));
}

}  // namespace

Outcome recalibrated(const Setup& setup, const Plan& plan, Outcome outcome,
                     const Resources& resources) {
  if (setup.specification.threshold || outcome.free || !plan.has(LossType::rate) ||
      reads_probabilities(setup, plan))
    return outcome;
  Snapshot model;
  Team::open(resources, setup.work(),
             [&](Team& team) { model = calibrated(team, setup, outcome.model); });
  Outcome after = reassess(setup, plan, model, outcome, resources);
  return after.met() || !outcome.met() ? after : outcome;  // scaling may round a tie the other way
}

Outcome reused(const Setup& setup, const Plan& plan, const Outcome& answer,
               const Resources& resources) {
  Outcome same = reassess(setup, plan, answer.model, answer, resources);
  bool estimated = false;
  for (std::size_t e = 0; e < plan.entries.size(); ++e)
    estimated |= !!(same.result.lines[e].expected = answer.result.lines[e].expected);
  if (estimated || setup.specification.threshold || !setup.family->intercept() ||
      !plan.has(LossType::rate))
    return same;
  const Outcome centred =
      reassess(setup, plan, with_offsets(setup, answer.model, {}), answer, resources);
  std::optional<std::vector<double>> offsets;
  Team::open(resources, setup.work(), [&](Team& team) {
    const double right = ScoreTable(team, setup, answer.model).right(team);
    offsets = Cutoffs(team, setup, centred).nearest(team, plan, right);
  });
  if (!offsets) return same;
  Outcome cut =
      reassess(setup, plan, with_offsets(setup, answer.model, *offsets), answer, resources);
  cut.result.objective =
      has_mean(plan, plan.objective, true) ? cut.result.objective : same.result.objective;
  return cut.met() && cut.result.objective <= same.result.objective ? cut : same;
}

Outcome fit_decisions(const Setup& setup, const Plan& plan, const Options& options,
                      const Iterate* warm) {
  if (!plan.has(LossType::rate)) return fit(setup, plan, options, warm);
  const Resources& resources = options.resources;
  Decider decider(setup, plan, options);
  Outcome outcome = decider.answer(plan, warm);
  const auto limited = [&](const Entry& entry) { return has_mean(plan, entry, true); };
  std::vector<std::optional<Line>> expected;
  if (setup.specification.generalize && outcome.met() &&
      outcome.result.stop_reason != kStoppedByUser &&
      std::any_of(plan.entries.begin(), plan.entries.end(), limited)) {
    expected = generalize(setup, plan, options, decider, outcome);
  }
  outcome = recalibrated(setup, plan, std::move(outcome), resources);
  record_expected(plan, expected, outcome);
  Team::open(resources, setup.work(), [&](Team& team) {
    if (auto note = calibration_by_group(team, setup, outcome.model))
      outcome.result.notes.push_back(std::move(*note));
  });
  return outcome;
}

}  // namespace dualfit::detail
