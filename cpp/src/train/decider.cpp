#include "train/decider.hpp"

#include <cmath>
#include <utility>

namespace dualfit::detail {
namespace {

/// The objective alone, or its guide if it has a rate.
Plan without_limits(Plan plan) {
  if (plan.guide) plan.objective = {*std::exchange(plan.guide, std::nullopt), {}}, plan.unit = 1;
  plan.entries.clear();
  std::vector<bool> used(plan.means.size(), false);
  each_mean(plan.objective, [&](const Term& term) { used[term.index] = true; });
  for (const Auxiliary& auxiliary : plan.auxiliaries) {
    if (auxiliary.tail >= 0) used[auxiliary.tail] = true;  // its quantile is still taken
  }
  for (std::size_t m = 0; m < used.size(); ++m) {
    if (!used[m]) plan.means[m].cells.clear();
  }
  lower(plan);
  return plan;
}

/// A cut-off far from 0.5 lies where the log-loss cares little how rows are ranked. So the
/// objective gains the error rate, in proportion to that distance. Its mean comes last.
void mind_errors(Plan& plan) {
  double distance = 0;
  for (const double offset : plan.offsets) distance = std::max(distance, std::abs(offset));
  if (distance == 0) return;
  Loss errors;
  errors.type = find_loss("error_rate", LossType::classifier);
  Mean all = plan.means[plan.objective.form.means[0].index];
  all.loss = count_of(plan.losses);
  plan.guide = plan.objective.form;
  plan.objective.form.means.push_back({count_of(plan.means), distance});
  plan.losses.push_back(std::move(errors)), plan.means.push_back(std::move(all));
  lower(plan);
}

}  // namespace

bool reads_probabilities(const Setup& setup, const Plan& plan) {
  const std::optional<Measure>& objective = setup.specification.objective;
  if (objective && to_string(*objective) != "log_loss()" && has_mean(plan, plan.objective, false))
    return true;
  return std::any_of(plan.entries.begin(), plan.entries.end(), [&](const Entry& entry) {
    return setup.specification.constraints[entry.line.constraint].measure.name == "slope" ||
           has_mean(plan, entry, false);
  });
}

Decider::Decider(const Setup& setup, const Plan& plan, Options options)
    : setup_(setup), options_(std::move(options)) {
  // A network's free fit costs as much as the fit itself, so it needs a limit that a cut-off
  // steers.
  const bool exact = setup.fixed() && !std::holds_alternative<Stochastic>(options_.solver);
  if (setup.specification.threshold || !setup.family->intercept() ||
      !(exact || steers_cutoff(plan)))
    return;
  Outcome found = fit(setup, without_limits(plan), {options_.solver, nullptr, resources_}, nullptr);
  if (found.diverged) return;
  found.iterate.point.resize(found.model.theta.size()), found.iterate.multipliers.clear();
  free_ = reassess(setup, plan, found.model, found, resources_);
  with_team([&](Team& team) { cutoffs_.emplace(team, setup, *free_); });
}

Outcome Decider::answer(Plan plan, const Iterate* warm) {
  if (cutoffs_) with_team([&](Team& team) { plan.set_offsets(cutoffs_->implied(team, plan)); });
  const bool first = !solved_;
  solved_for_ = plan;
  if (cutoffs_ && !has_mean(plan, plan.objective, true) && !reads_probabilities(setup_, plan))
    mind_errors(solved_for_);
  solved_ = !first  ? refit_head(setup_, solved_for_, *solved_, resources_)
            : free_ ? fit_after(setup_, solved_for_, options_, free_->model)
                    : fit(setup_, plan, options_, setup_.specification.threshold ? warm : nullptr);
  if (solved_for_.means.size() > plan.means.size())
    solved_ = reassess(setup_, plan, solved_->model, *solved_, resources_);
  if (!cutoffs_ || solved_->result.stop_reason == kStoppedByUser) return *solved_;
  const std::optional<Outcome> cut = cut_of_free(plan);
  return cut ? *cut : *solved_;
}

void Decider::with_team(const std::function<void(Team&)>& body) const {
  Team::open(resources_, setup_.work(), body);
}

/// The free model, if it meets the limits as it is, or at a cut-off that decides no worse than
/// the solver's answer does.
std::optional<Outcome> Decider::cut_of_free(const Plan& plan) {
  const bool by_objective = has_mean(plan, plan.objective, true);
  std::optional<std::vector<double>> offsets = std::vector<double>();
  const auto met = [&](const Entry& entry) { return plan.line(entry, free_->values()).met; };
  if (!std::all_of(plan.entries.begin(), plan.entries.end(), met)) {
    with_team([&](Team& team) {
      const bool rival = solved_->met() && !by_objective;
      offsets = cutoffs_->nearest(team, plan,
                                  rival ? ScoreTable(team, setup_, solved_->model).right(team) : 0);
    });
  }
  if (!offsets) return {};
  Outcome like = *free_;
  like.result.history = solved_->result.history,
  like.result.stop_reason = solved_->result.stop_reason;
  Outcome cut =
      reassess(setup_, plan, with_offsets(setup_, free_->model, *offsets), like, resources_);
  const bool worse =
      by_objective && solved_->met() && solved_->result.objective <= cut.result.objective;
  cut.free = !by_objective;
  return cut.met() && !worse ? std::optional(std::move(cut)) : std::nullopt;
}

}  // namespace dualfit::detail
