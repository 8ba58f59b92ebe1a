// Coordinates for a kernel model's head in which the RKHS norm is the plain Euclidean norm, so that
// solvers need not know of kernels. With K = U'U over the landmarks, head = inverse(U) theta.
//
// The change is made on heads and sums, not on every row, which would cost more than a whole solve.
#pragma once

#include "model/kernel.hpp"

namespace dualfit::detail {

class Basis {
 public:
  Basis(Team& team, const KernelFeatures& features);

  /// The mean square of each coordinate's feature over the landmarks.
  const std::vector<double>& energy() const { return energy_; }

  void to_head(const double* theta, double* head) const;
  void to_theta(const double* head, double* theta) const;
  /// For rows of features, and so for gradients: out = rows times inverse(U).
  void transform(const double* rows, int count, std::ptrdiff_t stride, double* out) const;

 private:
  int width_;
  Buffer<double> factor_, inverse_;
  std::vector<double> energy_;
};

}  // namespace dualfit::detail
