// A plan as a smooth problem in natural units: minimise f(x) subject to c(x) <= 0.
#pragma once

#include <deque>

#include "solve/algebra.hpp"
#include "solve/context.hpp"

namespace dualfit::detail {

/// Which part of the plan to solve.
struct Aim {
  const Form* objective = nullptr;  ///< null: only meet the constraints, and drop the l2 term too
  std::vector<bool> entries;        ///< those that count
  std::size_t every = 1;  ///< above 1: a rough copy of the problem, on one in this many rows
};

/// The problem to first order at a point.
struct Linearization {
  Vector x;
  Sums sums;
  double f = 0;
  Vector c;
  Vector gradient;
  Matrix jacobian;

  Vector lagrangian_gradient(const Vector& multipliers) const {
    return gradient + jacobian.transpose() * multipliers;
  }
  bool finite() const {
    return std::isfinite(f) && c.allFinite() && gradient.allFinite() && jacobian.allFinite();
  }
};

class SmoothProblem {
 public:
  SmoothProblem(const Context& context, Aim aim);

  /// `request` supplies the smoothing, the order and how to draw the curvature, which is that of
  /// the Lagrangian at `multipliers`. With a `step`, the tangent is at x + step.
  Linearization at(const Vector& x, const Vector* step, Request request,
                   const Vector& multipliers) const;
  /// The rows' values from any sums.
  Vector rows(const std::vector<double>& sums, const Vector& x) const;

  /// A lower bound on the Lagrangian's minimum, from a tangent that lies below a convex problem.
  /// There is none unless the gradient vanishes, to rounding, in each direction that l2 spares.
  std::optional<double> lower_bound(const Linearization& tangent, const Vector& multipliers) const;

  /// Any mixture of a convex problem's tangents lies below it too. This is the mixture of `latest`
  /// with a little of `earlier` ones whose gradient comes nearest to vanishing where it must, which
  /// spares the steps that would bring it down to rounding.
  Linearization balance(const Linearization& latest, const std::deque<Linearization>& earlier,
                        const Vector& multipliers) const;

  const Context& context;
  const Aim aim;
  Vector ridge;   ///< the l2 term's curvature
  Vector metric;  ///< x' diag(metric) x is about the mean square of a score, in natural units
  Vector counts;  ///< 1 for each row that counts, else 0
  Vector caps;    ///< 1 at each auxiliary that no loss involves, else 0

 private:
  void add_gradient(const Form& form, double factor, const Sums& sums, double* gradient) const;

  double unit_;
};

}  // namespace dualfit::detail
