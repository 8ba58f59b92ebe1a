#include "train/every_row.hpp"

#include <utility>

#include "plan/every.hpp"
#include "train/working_set.hpp"

namespace dualfit::detail {
namespace {

constexpr int kMostRounds = 40;  // the working set can grow by half in each

bool stopped(const Outcome& outcome) { return outcome.result.stop_reason == kStoppedByUser; }

void append(History& all, const History& more) {
  const double before = all.seconds.empty() ? 0 : all.seconds.back();
  for (std::size_t i = 0; i < more.objective.size(); ++i) {
    all.objective.push_back(more.objective[i]), all.seconds.push_back(before + more.seconds[i]);
    all.values.push_back(more.values[i]), all.slacks.push_back(more.slacks[i]);
    all.multipliers.push_back(more.multipliers[i]);
  }
}

/// Solves for the head of `near`, until no row is past its limit.
Outcome mend(const Setup& setup, WorkingSet& rows, Outcome near, const Resources& resources) {
  if (rows.needed()) rows.scan(near.model, !near.held);
  for (int round = 1;; ++round) {
    const Plan working = rows.plan();
    near.iterate.multipliers = rows.multipliers(working);
    near = refit_head(setup, working, near, resources);
    rows.keep(working, near.iterate);
    if (!rows.scan(near.model) || !near.met() || round == kMostRounds)
      return rows.restate(std::move(near));
  }
}

Outcome by_batches(const Setup& setup, const Plan& plan, Options options, WorkingSet& rows) {
  if (std::holds_alternative<std::monostate>(options.solver)) options.solver = Stochastic{};
  auto* steps = std::get_if<Stochastic>(&options.solver);
  const bool repair = steps && rows.needed() && std::exchange(steps->repair, false);
  const Plan working = with_row_multipliers(with_shares(plan, false));
  Outcome outcome = fit(setup, working, options, nullptr);
  rows.keep(working, outcome.iterate);
  if (repair && !stopped(outcome)) {
    outcome.result.stop_reason += "; the last layer was then solved for the limits";
    return mend(setup, rows, std::move(outcome), options.resources);
  }
  rows.scan(outcome.model, true);
  return rows.restate(std::move(outcome));
}

}  // namespace

Outcome fit_every_row(const Setup& setup, const Plan& plan, const Options& options,
                      const Iterate* warm, const Snapshot* first) {
  WorkingSet rows(setup, plan, options.resources);
  if (!setup.fixed() || std::holds_alternative<Stochastic>(options.solver))
    return by_batches(setup, plan, options, rows);

  Snapshot seed = first ? *first : Snapshot{nullptr, setup.trainable->initial()};
  std::optional<Iterate> start;
  if (warm)
    start = *warm, rows.keep(plan, *warm),
    std::copy_n(warm->point.begin(), seed.theta.size(), seed.theta.begin());
  if (rows.needed()) rows.scan(warm ? seed : with_offsets(setup, seed, plan.offsets), true);

  History history;
  Options own = options;
  if (options.callback) {
    own.callback = [&](Progress progress) {
      progress.iteration += count_of(history.objective);
      return options.callback(progress);
    };
  }
  for (int round = 1;; ++round) {
    const Plan working = rows.plan();
    if (start) start->multipliers = rows.multipliers(working);
    Outcome outcome = first && !start ? fit_after(setup, working, own, *first)
                                      : fit(setup, working, own, start ? &*start : nullptr);
    append(history, outcome.result.history);
    rows.keep(working, outcome.iterate);
    auto* exact = std::get_if<Exact>(&own.solver);
    const bool spent = exact && exact->max_iter &&
                       (*exact->max_iter -= count_of(outcome.result.history.objective)) < 1;
    if (!rows.scan(outcome.model) || !outcome.met() || stopped(outcome) || spent ||
        round == kMostRounds) {
      outcome.result.history = std::move(history);
      return rows.restate(std::move(outcome));
    }
    start = outcome.diverged ? std::nullopt : std::optional(outcome.iterate);
  }
}

Outcome every_row_from(const Setup& setup, const Plan& plan, const Snapshot& model,
                       const Outcome& like, const Resources& resources, bool solve) {
  WorkingSet rows(setup, plan, resources);
  rows.resume(like);
  Outcome near = like;
  near.model = model;
  if (solve) return mend(setup, rows, std::move(near), resources);
  rows.scan(model, !like.held);
  const Plan working = rows.plan();
  near.iterate.multipliers = rows.multipliers(working);
  return rows.restate(reassess(setup, working, model, near, resources));
}

}  // namespace dualfit::detail
