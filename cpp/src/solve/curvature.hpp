// A model H of the Lagrangian's Hessian, kept as the change of coordinates that makes it the
// identity: a Cholesky factor, or for many features just a diagonal, then one BFGS update a step.
// Many levels of one column are eliminated first, which costs in proportion to their number.
#pragma once

#include "base/team.hpp"
#include "solve/jacobian.hpp"

namespace dualfit::detail {

class Curvature {
 public:
  explicit Curvature(Team& team) : team_(team) {}

  /// H = `sums` (a lower triangle, laid out as `levels` says, or a diagonal) + diag(added).
  /// With a `block`, the sums are only the squares of that size along the diagonal.
  void reset(const Buffer<double>& sums, const Vector& added, Levels levels = {}, int block = 0);
  /// Learns that a step, given in white coordinates, changed the gradient by `change`. The
  /// curvature along it is kept at `least` times what it was, or more.
  void update(const Vector& white_step, const Vector& change, double least);

  /// Gradients, one a row, in white coordinates.
  Matrix whiten(const Matrix& gradients) const;
  /// The same for rows that keep these levels apart. There must have been no update.
  Jacobian whiten_levels(Jacobian rows) const;
  /// A step in white coordinates, in the original ones.
  Vector unwhiten(Vector step) const;

 private:
  Buffer<double> eliminate_levels(const Buffer<double>& sums, const Vector& added);
  void factor(const double* lower, const Vector& added);
  /// Calls visit(first weight, size, place of its square) for each block of `size` weights.
  template <class Visit>
  void each_block(Eigen::Index size, const Visit& visit) const;
  Matrix whiten_others(const Matrix& others) const;

  Team& team_;
  Levels levels_;  // of a diagonal Hessian, every weight
  int block_ = 0;
  Vector root_;            // of the levels' diagonal
  Matrix coupling_;        // their rows of the Hessian, over that root
  Buffer<double> factor_;  // of what they leave of the other weights
  std::vector<std::pair<Vector, Vector>> updates_;
};

}  // namespace dualfit::detail
