// Sequential quadratic programming: the step that every second-order solver takes.
//
// `aim` solves the problem's quadratic model, in which an inequality may be broken at a price.
// `step` shortens that answer until f + the sum of price * violation falls.
#pragma once

#include "solve/curvature.hpp"
#include "solve/prover.hpp"
#include "solve/tuning.hpp"

namespace dualfit::detail {

/// The quadratic model's answer at the current point.
struct Direction {
  Vector step, white_step, multipliers;
  double decrement = 0;  ///< step' H step
  double gain = 0;       ///< the fall in f + priced violation that the model foresees
  double unmended = 0;   ///< the violation that the model leaves, because it costs too much to mend
  double blur = 0;       ///< how much of that may be owed to the smoothing of kinks
  Force force = {};

  bool blurred() const { return blur >= tuning::kBlurred * unmended; }
};

struct NewtonOptions {
  Smoothing smoothing{tuning::kFirstKink, tuning::kFirstKink};
  double ceiling = tuning::newton::kFirstCeiling;  ///< the most that a multiplier can be, at first
  double reach = kInfinity;                        ///< the most that a step can move the scores
};

class Newton {
 public:
  Newton(const Context& context, Scope scope, const Iterate& start, NewtonOptions options = {});

  void aim();
  /// Aims at c + shifts <= 0, now and from now on.
  void aim(const Vector& shifts) { shifts_ = shifts, aim(); }
  /// Follows the last aim. False if no step along it helps.
  bool step();
  /// Each aims again, unless it returns false: the ceiling is at `last`, or no kink gets sharper.
  bool raise_ceiling(double last);
  bool sharpen();
  /// A bound near the last aim's multipliers. It spends a few passes if they may make it `enough`.
  std::optional<Proof> prove(double enough);

  /// The walls that the last proof rests on.
  const Force& proved_with() const { return prover_.force(); }
  const Linearization& here() const { return here_; }
  const Direction& direction() const { return direction_; }
  double kink() const { return request_.smoothing.kink; }
  double ceiling() const { return ceiling_; }
  Iterate iterate() const {
    return {to_list(here_.x), to_list(direction_.multipliers), direction_.force.prices};
  }
  Vector true_inequalities() const { return problem_.inequalities(here_.sums.exact, here_.x); }
  /// The true ones or their surrogates, at another point. It takes a pass.
  Vector inequalities_at(const Vector& x, bool smooth) const;
  const SmoothProblem& problem() const { return problem_; }
  Merit merit() const {
    return context_.merit(here_.sums.exact, here_.x.data(), &problem_.scope.entries);
  }
  /// Tells the observer. False if the user wants to stop.
  bool report() const {
    return context_.report(here_.sums.exact, here_.x.data(), to_list(direction_.multipliers));
  }
  /// Whether the Hessian is whole, and from every row.
  bool exact_curvature() const {
    return !request_.diagonal && !request_.by_output && request_.share == 1;
  }
  /// Whether a violation above `least` remains only because multipliers are at the ceiling.
  bool held_by_ceiling(double least) const;
  /// Whether the smoothed problem is solved well enough for its kinks to be sharpened.
  bool settled() const;
  /// Whether a wild row still makes a real slope look like a negligible gain. Each step then moves
  /// it a little further to the side where it stops counting.
  bool escaping(double least_slope) const;
  /// The Lagrangian, at the last aim's multipliers.
  double lagrangian() const { return here_.f + direction_.multipliers.dot(here_.c); }

 private:
  void choose_curvature();
  Vector centred(Vector x) const;
  void measure_curvature(const Vector* step = nullptr);
  void factor();
  bool wants_curvature() const;
  Direction solve_model(const Vector& c);
  Direction solve_model(const Vector& gradient, const Vector& c, const Vector& lower,
                        const Vector& upper, bool walled);
  Direction solve_by_levels(const Vector& gradient, const Vector& c, const Vector& lower,
                            const Vector& upper, bool warm);
  bool worth_proving(double enough) const;
  Correction correction(const Vector& slope, const Correction& so_far);
  void update_prices(const Vector& c);
  Vector credited() const;
  Vector violations(const Vector& c) const { return c.cwiseMax(-equalities_.cwiseProduct(c)); }
  double priced_violation(const Linearization& at) const {
    return prices_.dot(violations(at.c + shifts_));
  }
  Linearization trial(const Vector& step, Order order);
  void accept(Linearization next, const Vector& white_step, double length, bool refresh);

  const Context& context_;
  SmoothProblem problem_;
  Prover prover_;
  NearWalls walls_;
  Curvature curvature_;
  Request request_;
  Linearization here_;
  Direction direction_;
  Vector shifts_, prices_, floors_, equalities_;  // for each inequality
  double ceiling_, reach_, damping_ = tuning::newton::kFirstDamping;
  double expense_ = 0;  // of a fresh factor, in gradient passes
  double last_decrement_ = kInfinity, last_length_ = 1;
  double first_decrement_ = kInfinity;  // with the last factor
  int steps_ = 0, age_ = 0;             // in all, and since the last factor
  bool convex_, kinked_;
};

}  // namespace dualfit::detail
