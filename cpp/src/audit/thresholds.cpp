#include "audit/thresholds.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "audit/answers.hpp"
#include "audit/cut_search.hpp"
#include "base/text.hpp"
#include "certify/declared.hpp"
#include "certify/path.hpp"
#include "dualfit/catalogue.hpp"
#include "stats/binomial.hpp"
#include "train/setup.hpp"
#include "train/split.hpp"
#include "train/verdict.hpp"

namespace dualfit::detail {
namespace {

constexpr int kMostHalvingsOfMargins = 3;

const Plan& of_rates(const Plan& plan) {
  const auto check = [&plan](const Term& term) {
    const Loss& loss = plan.losses[plan.means[term.index].loss];
    if (loss.is(LossType::rate)) return;
    fail("A cut-off moves only rates, and ",
         loss.is(LossType::internal) ? "calibration" : loss.type->name,
         " is none. Leave it out, or train a model for it.");
  };
  each_mean(plan.objective, check);
  for (const Entry& entry : plan.entries) each_mean(entry, check);
  return plan;
}

/// Some rows, with all their cuts.
struct Cutter {
  Cutter(Team& own_team, const Specification& given, const Sample& own_sample,
         const Planned& own_planned, GroupedScores own_rows)
      : team(own_team),
        task(given.task),
        sample(own_sample),
        planned(own_planned),
        rows(own_rows),
        table(team, sample, task, of_rates(planned.plan), planned.partition, rows) {}

  Evaluation evaluate(const Cuts& cuts) const {
    const std::vector<double> sums = table.sums(cuts);
    return evaluation(planned.plan, {sums.data(), nullptr});
  }
  bool meets(const Cuts& cuts) const {
    const std::vector<Line> lines = evaluate(cuts).lines;
    return std::all_of(lines.begin(), lines.end(), [](const Line& line) { return line.met; });
  }
  Thresholds conclude(const FoundCuts& found) const {
    Thresholds out{table.cutoffs(found.cuts), {}, {}};
    static_cast<Evaluation&>(out.result) = evaluate(found.cuts);
    out.result.status = found.met ? (found.complete ? Status::optimal : Status::feasible)
                                  : (found.complete ? Status::infeasible : Status::unmet);
    out.result.stop_reason =
        found.complete ? "every other choice was ruled out" : "the search was cut short";
    if (out.result.status == Status::optimal) out.result.dual_bound = out.result.objective;
    return out;
  }
  /// Those that were chosen for a certificate are not the best at the user's own limits.
  Thresholds conclude(const Cuts& cuts) const {
    Thresholds out = conclude({cuts, meets(cuts), false});
    out.result.stop_reason = "the cut-offs were chosen for a certificate";
    return out;
  }

  Team& team;
  const Task& task;
  const Sample& sample;
  const Planned& planned;
  GroupedScores rows;
  CutTable table;
};

/// If each line is one count that moves one way with one cut-off: the plan whose limits are the
/// counts that pass at level `delta`. A line's passing cut-offs then all hold, or the first that
/// fails is wrongly among them, so any of them may be chosen.
std::optional<Plan> by_order_statistics(const Cutter& all, double delta) {
  Plan plan = all.planned.plan;
  for (Entry& entry : plan.entries) {
    const Form& form = entry.value.form;
    if (entry.kind != Entry::Kind::plain || !entry.value.maxima.empty() || form.means.size() != 1)
      return {};
    const auto [index, weight] = form.means[0];
    const Mean& mean = plan.means[index];
    int groups = 0;
    for (int g = 0; g < all.table.groups(); ++g) groups += all.table.part(g, index) != nullptr;
    if (groups > 1 || !plan.losses[mean.loss].is(LossType::of_class)) return {};
    const bool down = entry.sign() * weight > 0;
    const double rate = (entry.line.limit - form.constant) / weight, most = down ? rate : 1 - rate;
    if (most >= 1) continue;
    const auto rows = static_cast<std::int64_t>(mean.rows);
    const std::int64_t events = most > 0 ? most_events_allowed(rows, most, delta) : -1;
    const double share = (static_cast<double>(events) + 0.5) / static_cast<double>(rows);
    entry.line.limit = form.constant + weight * (down ? share : 1 - share);
  }
  lower(plan);
  return plan;
}

Thresholds on_all_rows(const Cutter& all, const Plan& passing, const CertifyOptions& options) {
  FoundCuts found = search_cuts(all.team, all.table, passing);
  const bool passed = found.met;
  if (!passed) found = search_cuts(all.team, all.table, all.planned.plan);
  Thresholds out = passed ? all.conclude(found.cuts) : all.conclude(found);
  const ScoreSource decided = decisions_at(all.sample, all.task, all.rows, out.cutoffs);
  const std::vector<TrainingLine> untrained;
  Certifier certifier(all.team, decided, all.planned.plan, all.planned.partition, untrained,
                      options);
  out.certificate = certifier.certificate();
  if (passed) return certify_at_limits(certifier, false, *out.certificate), out;
  for (CertificateLine& line : out.certificate->lines) {
    line.verdict = Verdict::undecided, line.kind = BoundKind::unavailable, line.bound = kNaN,
    line.rows_needed = 0;
    line.advice =
        "No cut-offs pass for every line on these rows. Give more rows, or looser limits.";
  }
  return out;
}

Thresholds along_a_path(const Cutter& own, const Sample& held, const Planned& tested,
                        const CertifyOptions& options) {
  const Plan& plan = own.planned.plan;
  const std::vector<TrainingLine> lines = training_lines(plan, nullptr);
  const FoundCuts loose = search_cuts(own.team, own.table, plan);
  FoundCuts safe;
  if (loose.met) {
    const ScoreSource decided =
        decisions_at(own.sample, own.task, own.rows, own.table.cutoffs(loose.cuts));
    Certifier training(own.team, decided, plan, own.planned.partition, lines, options);
    const double factor = static_cast<double>(held.size()) / static_cast<double>(own.sample.size());
    std::vector<double> margins = safe_margins(training, [factor](const Entry&) { return factor; });
    for (int halvings = 0; !safe.met && halvings <= kMostHalvingsOfMargins; ++halvings) {
      safe = search_cuts(own.team, own.table, tightened(plan, margins));
      for (double& margin : margins) margin /= 2;
    }
  }
  const auto cuts_at = [&](double place) {
    Cuts cuts = loose.cuts;
    for (int g = 0; safe.met && g < own.table.groups(); ++g) {
      const auto moved = static_cast<int>(std::lround(place * (safe.cuts[g] - cuts[g])));
      cuts[g] = std::clamp(cuts[g] + moved, 0, own.table.cuts(g) - 1);
    }
    return cuts;
  };
  Path path;
  path.usable = [&](double place) { return own.meets(cuts_at(place)); };
  path.visit = [&](double place, const std::function<void(Certifier&)>& use) {
    const ScoreSource decided =
        decisions_at(held, own.task, own.rows, own.table.cutoffs(cuts_at(place)));
    Certifier certifier(own.team, decided, tested.plan, tested.partition, lines, options);
    use(certifier);
  };
  const bool single = !safe.met || safe.cuts == loose.cuts;
  const Choice choice = single ? Choice{} : choose(path, options.confidence);
  Thresholds out = single ? own.conclude(loose) : own.conclude(cuts_at(choice.place));
  path.visit(choice.place, [&](Certifier& chosen) {
    out.certificate = single ? chosen.certificate() : certificate_of(chosen, choice);
  });
  return out;
}

}  // namespace

Thresholds fit_thresholds(const Specification& given, const Dataset& data, GroupedScores rows,
                          const std::optional<CertifyOptions>& confidence,
                          const Resources& resources) {
  const Task& task = given.task;
  if (confidence || !given.constraints.empty()) check_auditable(given.constraints, {});
  const Sample sample(data, task, resources.threads);
  for (std::size_t row = 0; row < data.table.rows; ++row) {
    if (!std::isfinite(rows.scores[row]))
      fail("The score is ", rows.scores[row], " in ", RowAt{row}, ". Fill it in, or drop the row.");
    if (rows.groups[row] < 0 || rows.groups[row] >= rows.group_count)
      fail("The group is missing in ", RowAt{row}, ". Give such rows a group of their own.");
  }
  const Measure objective = given.objective.value_or(named("error_rate"));
  const auto plan_on = [&](const Sample& part, Purpose purpose) {
    return Planned(part, task, {}, purpose == Purpose::training ? objective : Measure{},
                   given.constraints, purpose, {});
  };
  const Planned planned = plan_on(sample, Purpose::training);
  if (confidence) check_declared(settle(*confidence, {}, task, {}), sample);
  bool unweighted = true;
  for (std::size_t i = 0; i < sample.size(); ++i)
    unweighted &= sample.weight(i) == sample.weight(0);
  const double work = 100 * static_cast<double>(sample.size());
  std::optional<Thresholds> out;
  Team::open(resources, work, [&](Team& team) {
    const Cutter all(team, given, sample, planned, rows);
    if (!confidence) {
      out = all.conclude(search_cuts(team, all.table, planned.plan));
    } else if (unweighted && !confidence->max_weight && planned.partition.units == 0) {
      const double delta =
          (1 - confidence->confidence) / static_cast<double>(planned.plan.entries.size());
      if (const auto passing = by_order_statistics(all, delta))
        out = on_all_rows(all, *passing, *confidence);
    }
  });
  if (out) return *out;

  // Scores tie too often to show copies, so the split is shown a column that never repeats.
  std::vector<double> numbers(data.table.rows);
  std::iota(numbers.begin(), numbers.end(), 0.0);
  Dataset numbered = data;
  numbered.table.add_numbers("dualfit.row", numbers.data());
  const Split split(numbered, given, {0.5}, resources.threads);
  const Sample training(split.training(), task, resources.threads);
  const Planned own = plan_on(training, Purpose::training),
                tested = plan_on(split.held(), Purpose::evaluation);
  Team::open(resources, work, [&](Team& team) {
    out = along_a_path(Cutter(team, given, training, own, rows), split.held(), tested, *confidence);
  });
  return *out;
}

}  // namespace dualfit::detail
