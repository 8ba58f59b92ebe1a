// Sequential quadratic programming on a landscape: the step that every second-order solver takes.
//
// A step solves the problem's quadratic model, in which a row may be broken at a price, and is then
// shortened until f + the sum of price * violation falls.
#pragma once

#include "solve/curvature.hpp"
#include "solve/smooth_problem.hpp"

namespace dualfit::detail {

/// The quadratic model's answer at the current point.
struct Direction {
  Vector step, white_step, multipliers;
  double decrement = 0;  ///< step' H step
  double gain = 0;       ///< the fall in f + priced violation that the model foresees
  double broken = 0;     ///< the violation that the model leaves, because it costs too much to mend
  double blur = 0;       ///< how much of that may be owed to the smoothing of kinks
};

class Newton {
 public:
  Newton(const Context& context, Aim aim, const Iterate& start, Smoothing smoothing);

  const SmoothProblem& problem() const { return problem_; }
  const Linearization& here() const { return here_; }
  const Smoothing& smoothing() const { return request_.smoothing; }
  Iterate iterate() const { return {to_list(here_.x), to_list(direction_.multipliers)}; }
  Merit merit() const {
    return context_.merit(here_.sums.exact, here_.x.data(), &problem_.aim.entries);
  }
  /// Whether curvature is cheap enough to polish with.
  bool nimble() const;

  const Direction& look();
  /// Follows the last `look`. False if no step along it helps.
  bool advance();
  void smooth(const Smoothing& smoothing);

  /// For a convex problem: a proved lower bound on the Lagrangian's minimum, near the last `look`'s
  /// multipliers, and the multipliers that it holds for. With kinks it costs a few passes.
  std::optional<std::pair<double, Vector>> prove();

  double ceiling = 100;      ///< the most that a multiplier can be
  double reach = kInfinity;  ///< the most that a step can move the scores, in natural units
  Vector shift;              ///< added to each row

 private:
  Direction solve_model(const Linearization& at, const Vector& c);
  void measure_curvature(const Vector* step);
  void factor();
  bool wants_curvature() const;
  Vector violations(const Vector& c) const;
  double penalised_value(const Linearization& at) const {
    return at.f + prices_.dot(violations(at.c + shift));
  }
  Vector credited() const;
  Linearization trial(const Vector& step, Order order);
  void accept(Linearization next, const Vector& white_step, double length, bool refresh);

  const Context& context_;
  SmoothProblem problem_;
  Curvature curvature_;
  Request request_;
  Linearization here_;
  std::deque<Linearization> earlier_;  // for proofs
  Direction direction_;
  Vector prices_, free_sign_;
  Vector floors_;  // the least multiplier that each row is credited with
  double damping_, expense_ = 0;
  double last_decrement_ = kInfinity, last_length_ = 1;
  int steps_ = 0, age_ = 0;
  bool convex_, kinked_;
};

}  // namespace dualfit::detail
