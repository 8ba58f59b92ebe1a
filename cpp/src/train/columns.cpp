#include "train/columns.hpp"

#include <cmath>
#include <map>

#include "base/text.hpp"
#include "model/record.hpp"
#include "train/column_ranking.hpp"

namespace dualfit::detail {
namespace {

constexpr double kSearchTolerance = 1e-6;
constexpr int kSearchSteps = 3000;     // with a limit on its steps, a fit makes no second attempts
constexpr int kMostTries = 3;          // of the columns that promise most, for one place
constexpr int kMostTriesIfUnmet = 30;  // a promise says little about limits that are broken
/// A column may gain this many times what the quadratic promises.
constexpr double kSurprise = 1.5;
constexpr int kMostSweeps = 8;

bool counts_columns(const Constraint& constraint) {
  return constraint.measure.name == "columns_used";
}

using Columns = std::vector<int>;  // in order

Specification narrowed(const Setup& whole, const Columns& chosen) {
  Specification specification = whole.asked;
  specification.constraints = whole.specification.constraints;
  for (int c = 0; c < count_of(whole.encoding->columns); ++c) {
    if (!std::binary_search(chosen.begin(), chosen.end(), c))
      specification.unused.push_back(whole.encoding->columns[c].name);
  }
  return specification;
}

/// Promises only rank the columns. Every choice is made between true fits.
class Search {
 public:
  struct Trial {
    Columns columns;
    Merit merit;
    std::shared_ptr<const NarrowFit> fit;  // null for no columns, or if only the merit was kept
  };

  Search(const Setup& whole, const Options& options)
      : whole_(whole),
        options_{options.solver, nullptr, options.resources},
        ranking_(whole, options_.resources) {
    if (!std::holds_alternative<Stochastic>(options.solver))
      options_.solver = Exact{kSearchTolerance, kSearchSteps};
    const Plan& plan = whole.planned->plan;
    trusted_ = !plan.kinked() && !plan.guide && !plan.has_every();
  }

  Trial best_of(int count) {
    ranking_.look_from(nullptr, true);
    const Columns survivors = ranking_.survivors(count);
    Trial best;
    while (count_of(best.columns) < count) best = extend(best, {});
    if (!survivors.empty()) {
      if (Trial other = attempt(survivors); other.merit.better_than(best.merit)) best = other;
    }
    ranking_.look_from(fitted(best), true);
    best = swapped(best, kMostTries);
    return best.merit.met ? best : swapped(best, kMostTriesIfUnmet);
  }

  /// The best of `rival`, and `base` with one more column.
  Trial extend(Trial base, Trial rival, int tries = kMostTries) {
    auto [known, fresh] = gains_.try_emplace(base.columns);
    if (fresh)
      ranking_.look_from(fitted(base), false), known->second = ranking_.gains(base.columns);
    const std::vector<double>& gains = known->second;
    Columns order;
    for (int c = 0; c < count_of(gains); ++c) {
      const auto in = [c](const Columns& columns) {
        return std::binary_search(columns.begin(), columns.end(), c);
      };
      if (!in(base.columns) && !in(rival.columns)) order.push_back(c);
    }
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return gains[a] > gains[b]; });
    for (int i = 0; i < std::min(rival.merit.met ? kMostTries : tries, count_of(order)); ++i) {
      const bool hopeless =
          base.merit.objective - kSurprise * gains[order[i]] >= rival.merit.objective;
      if (trusted_ && base.merit.met && rival.merit.met && hopeless) break;
      Columns more = base.columns;
      more.insert(std::upper_bound(more.begin(), more.end(), order[i]), order[i]);
      if (Trial trial = attempt(more);
          rival.columns.empty() || trial.merit.better_than(rival.merit))
        rival = std::move(trial);
    }
    return rival;
  }

 private:
  /// It ends when each column in turn has kept its place.
  Trial swapped(Trial best, int tries) {
    const int count = count_of(best.columns);
    for (int turn = 0, kept = 0; kept < count && turn < kMostSweeps * count; ++turn, ++kept) {
      Columns rest = best.columns;
      rest.erase(rest.begin() + turn % count);
      const Columns before = best.columns;
      best = extend(rest.empty() ? Trial{} : attempt(rest), best, tries);
      if (best.columns != before) kept = -1;
    }
    return best;
  }

  Trial attempt(const Columns& columns) {
    Trial trial{columns, {}, nullptr};
    if (!merits_.count(columns)) fitted(trial);
    trial.merit = merits_.at(columns);
    return trial;
  }

  const NarrowFit* fitted(Trial& trial) {
    if (trial.fit || trial.columns.empty()) return trial.fit.get();
    Specification specification = narrowed(whole_, trial.columns);
    for (Constraint& constraint : specification.constraints) {
      if (counts_columns(constraint)) constraint.limit = count_of(trial.columns);
    }
    auto setup = std::make_unique<const Setup>(std::move(specification), whole_.sample.data(),
                                               options_.resources);
    const Plan& plan = setup->planned->plan;
    Outcome outcome = fit(*setup, plan, options_, nullptr);
    Merit merit{outcome.result.objective, 0, outcome.met()};
    for (std::size_t e = 0; e < plan.entries.size(); ++e) {
      const double slack = outcome.result.lines[e].slack;
      merit.violation += std::isnan(slack) ? 1 : std::max(-slack, 0.0) / plan.entries[e].unit;
    }
    merits_[trial.columns] = merit;
    trial.fit = std::make_shared<const NarrowFit>(NarrowFit{std::move(setup), std::move(outcome)});
    return trial.fit.get();
  }

  const Setup& whole_;
  Options options_;
  ColumnRanking ranking_;
  bool trusted_;  // whether a promise says how much can be gained, and not only where
  std::map<Columns, Merit> merits_;
  std::map<Columns, std::vector<double>> gains_;
};

}  // namespace

std::optional<double> column_limit(const std::vector<Constraint>& constraints) {
  std::optional<double> least;
  for (const Constraint& constraint : constraints) {
    if (counts_columns(constraint)) least = std::min(constraint.limit, least.value_or(kInfinity));
  }
  return least;
}

void check_column_limit(const Family& family, const std::vector<Constraint>& constraints) {
  if (!column_limit(constraints) || family.ranks_columns()) return;
  fail("A model of the kind ", quote(family.name()),
       " cannot be held to columns_used(). Use Additive or Linear.");
}

void count_columns(const Encoding& encoding, const std::vector<Constraint>& constraints,
                   Plan& plan) {
  for (Entry& entry : plan.entries) {
    if (counts_columns(constraints[entry.line.constraint]))
      entry.line.value = count_of(encoding.columns);
  }
}

ColumnChoice choose_columns(const Setup& whole, const Options& options) {
  const double limit = *column_limit(whole.specification.constraints);
  if (limit >= count_of(whole.encoding->columns)) {
    Specification all = narrowed(whole, {});
    all.unused.clear();
    return {std::move(all)};
  }
  Search search(whole, options);
  const Search::Trial best = search.best_of(static_cast<int>(limit)),
                      more = search.extend(best, {});
  return {narrowed(whole, best.columns),
          more.merit.met ? std::max(best.merit.objective - more.merit.objective, 0.0) : 0};
}

Model ColumnChoice::restate(const Model& narrow) const {
  FitRecord record = ModelAccess::record(narrow);
  Result& result = *record.result;
  const std::vector<Constraint>& constraints = specification.constraints;
  if (result.status == Status::optimal) result.status = Status::feasible;
  for (Line& line : result.lines) {
    const bool binds =
        counts_columns(constraints[line.constraint]) && line.limit == column_limit(constraints);
    if (binds && result.status == Status::feasible) line.multiplier = price;
  }
  if (!specification.unused.empty()) {
    if (result.status == Status::infeasible) {
      result.status = Status::unmet;
      result.notes.push_back(
          "No model of the columns that were chosen meets the limits. Others may.");
    }
    result.dual_bound.reset(), result.conflict.clear(), result.conflict_weights.clear();
    result.least_violation = 0;
    result.stop_reason += ", on the chosen columns";
    result.notes.push_back("The columns come from a search, so a better choice may exist.");
  }
  return ModelAccess::with_record(narrow, std::move(record));
}

}  // namespace dualfit::detail
