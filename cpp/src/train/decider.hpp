// Settles a classifier's cut-off, and solves for its decisions.
#pragma once

#include "train/scores/cutoff.hpp"

namespace dualfit::detail {

/// Whether an entry or an expression has a mean that is a rate, or with `rate` false one that is
/// not.
template <class Part>
bool has_mean(const Plan& plan, const Part& part, bool rate) {
  bool any = false;
  each_mean(part, [&](const Term& term) {
    any |= plan.losses[plan.means[term.index].loss].is(LossType::rate) == rate;
  });
  return any;
}

/// Whether a limit, or an objective of the user's own, reads probabilities or the scores' scale.
bool reads_probabilities(const Setup& setup, const Plan& plan);

/// Answers a plan, and then the same with other limits. The setup must outlive it.
class Decider {
 public:
  Decider(const Setup& setup, const Plan& plan, Options options);
  Decider(const Decider&) = delete;

  /// Only the first answer is watched by the callback, and has the history. Later ones move the
  /// head.
  Outcome answer(Plan plan, const Iterate* warm = nullptr);
  /// What the solver's last answer is stationary for.
  const Plan& solved_for() const { return solved_for_; }

 private:
  void with_team(const std::function<void(Team&)>& body) const;
  std::optional<Outcome> cut_of_free(const Plan& plan);

  const Setup& setup_;
  Options options_;
  const Resources& resources_ = options_.resources;
  Plan solved_for_;
  std::optional<Outcome> free_, solved_;
  std::optional<Cutoffs> cutoffs_;
};

}  // namespace dualfit::detail
