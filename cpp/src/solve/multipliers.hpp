// The dual side of the stochastic loop: multipliers and auxiliaries, updated once a round.
//
// Plain ascent circles, and needs a step size for each problem. Here a multiplier's step is the
// violation over its sensitivity, which is estimated from the slopes that the round saw, times a
// boost that grows while the violation keeps its sign and halves when it flips. The model is
// trained against that integral plus a proportional term, which damps it.
#pragma once

#include "evaluate/evaluator.hpp"
#include "plan/plan.hpp"
#include "solve/tuning.hpp"

namespace dualfit::detail {

class Multipliers {
 public:
  /// `sums` and `auxiliaries` are those of the starting model. `spread` is the natural scale of a
  /// score.
  Multipliers(const Plan& plan, std::vector<double> sums, std::vector<double> auxiliaries,
              double spread);

  /// Takes the latest estimates of the means. A mean that no batch saw keeps its old one.
  void observe(const std::vector<BatchSums>& seen);
  void update(const std::vector<BatchSums>& seen);

  Values estimates() const { return {sums_.data(), auxiliaries_.data()}; }
  const std::vector<double>& smooth_sums() const { return smooth_; }
  const std::vector<double>& auxiliaries() const { return auxiliaries_; }
  /// In natural units.
  const std::vector<double>& integral() const { return integral_; }
  /// The Lagrangian, as weights on the means' sums.
  std::vector<double> weights() const;
  /// Whether a multiplier is rising faster than the model could follow at a falling rate.
  bool climbing() const;
  /// Whether a limit is still broken though it far outweighs the objective, so needs more steps.
  bool overruled() const;

 private:
  struct Control {
    double gain = 0, boost = 1, error = 0;
    int streak = 0;
  };

  double squared_slope(const Form& form, double unit) const;
  double error(std::size_t inequality) const;
  void adapt_boost(std::size_t inequality, bool idle);
  std::vector<double> stepped(double factor);
  void move_tails(const std::vector<BatchSums>& seen);

  const Plan& plan_;
  double spread_, total_weight_ = 0;
  double guidance_ = tuning::dual::kFirstGuidance;  // the weight of the plan's guide
  std::vector<double> sums_, smooth_, slopes_, auxiliaries_, integral_, applied_;
  std::vector<Control> controls_, tails_;
};

}  // namespace dualfit::detail
