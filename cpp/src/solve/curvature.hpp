// A model H of the Lagrangian's Hessian, kept as the change of coordinates that makes it the
// identity: a Cholesky factor, or for many features just a diagonal, then one BFGS update a step.
#pragma once

#include "base/team.hpp"
#include "solve/algebra.hpp"

namespace dualfit::detail {

class Curvature {
 public:
  explicit Curvature(Team& team) : team_(team) {}

  /// H = `sums` (a lower triangle, or a diagonal) + diag(added).
  void reset(const Buffer<double>& sums, const Vector& added);
  /// Learns that a step, given in white coordinates, changed the gradient by `change`. The
  /// curvature along it is kept at `least` times what it was, or more.
  void update(const Vector& white_step, const Vector& change, double least);

  /// Gradients, one a row, in white coordinates.
  Matrix whiten(const Matrix& gradients) const;
  /// A step in white coordinates, in the original ones.
  Vector unwhiten(Vector step) const;

 private:
  Team& team_;
  Buffer<double> factor_;
  Vector root_;  // where there is no factor
  std::vector<std::pair<Vector, Vector>> updates_;
};

}  // namespace dualfit::detail
