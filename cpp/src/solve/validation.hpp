// Early stopping: a running average of a learner's weights, judged on rows that its steps leave
// out.
#pragma once

#include "solve/context.hpp"

namespace dualfit::detail {

class Validation {
 public:
  /// It is idle unless the learner `overfits`, and every mean can spare rows.
  Validation(const Context& context, Learner& learner, bool wanted);

  bool active() const { return every_ > 0; }
  /// The rows that steps may use.
  Subset training_rows() const { return {every_, false}; }
  /// Takes the mean of the parameters over a round.
  void average(const std::vector<double>& parameters);
  /// Scores the average on the validation rows, by the Lagrangian of `round`.
  void judge(Round round);
  /// Whether it has long been since the average was at its best.
  bool worsening() const;
  /// Gives the learner the best average, or else the latest, and frees the validation rows.
  void finish(bool best);

 private:
  const Context& context_;
  Learner& learner_;
  std::size_t every_ = 0;
  double rounds_ = 0;
  std::vector<double> average_, best_;
  std::vector<BatchSums> best_sums_;
  int judged_ = 0, best_at_ = 0;
};

}  // namespace dualfit::detail
