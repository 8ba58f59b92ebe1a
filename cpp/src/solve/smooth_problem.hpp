// A plan as a smooth problem in natural units: minimise f(x) subject to c(x) <= 0.
#pragma once

#include "solve/context.hpp"
#include "solve/jacobian.hpp"

namespace dualfit::detail {

/// Which part of the plan to solve.
struct Scope {
  const Form* objective = nullptr;  ///< null: only meet the constraints, and drop the l2 term too
  std::vector<bool> entries;        ///< those that count
  std::size_t every = 1;  ///< above 1: a rough copy of the problem, on one in this many rows

  static Scope whole(const Plan& plan, std::size_t every = 1) {
    return {&plan.goal, std::vector<bool>(plan.entries.size(), true), every};
  }
};

/// The problem to first order at a point.
struct Linearization {
  Vector x;
  Sums sums;
  double f = 0;
  Vector c;
  Vector gradient;
  Jacobian jacobian;

  Vector lagrangian_gradient(const Vector& multipliers) const {
    return gradient + jacobian.combined(multipliers);
  }
  bool finite() const {
    return std::isfinite(f) && c.allFinite() && gradient.allFinite() && jacobian.finite();
  }
};

class SmoothProblem {
 public:
  SmoothProblem(const Context& context, Scope scope);

  /// `request` supplies the smoothing, the order and how to draw the curvature, which is that of
  /// the Lagrangian at `multipliers`. With a `step`, the tangent is at x + step.
  Linearization at(const Vector& x, const Vector* step, Request request,
                   const Vector& multipliers) const;
  /// A request for as much of the Hessian as pays: all, with its levels apart, by output, or its
  /// diagonal.
  Request fitting_request() const;
  /// The Lagrangian's weight on each mean's sum.
  std::vector<double> weights(const Vector& multipliers) const;
  /// c, from any sums.
  Vector inequalities(const std::vector<double>& sums, const Vector& x) const;
  /// About how far a step moves the scores.
  double length(const Vector& step) const {
    return std::sqrt(Vector(metric - caps.cwiseProduct(metric)).dot(step.cwiseAbs2()));
  }
  /// Of the objective.
  double unit() const { return unit_; }

  const Context& context;
  const Scope scope;
  Vector ridge;     ///< the l2 term's curvature
  Vector metric;    ///< x' diag(metric) x is about the mean square of a score, in natural units
  Vector in_scope;  ///< 1 for each inequality that counts, else 0
  Vector caps;      ///< 1 at each auxiliary that no loss involves, else 0

 private:
  void add_gradient(const Form& form, double factor, const Sums& sums, double* gradient) const;
  bool add_narrow_row(int inequality, const Sums& sums, Jacobian& jacobian) const;

  double unit_;
  bool well_ridged_;
};

}  // namespace dualfit::detail
