// Coordinates theta for a head, in which its penalty is a plain sum of squares, so that solvers
// need not know of it. The change is made on heads and sums, not on every row.
#pragma once

#include <cstddef>
#include <vector>

namespace dualfit::detail {

class Basis {
 public:
  virtual ~Basis() = default;

  /// The mean square of each coordinate's feature.
  virtual const std::vector<double>& energy() const = 0;
  virtual void to_head(const double* theta, double* head) const = 0;
  virtual void to_theta(const double* head, double* theta) const = 0;
  /// Takes rows of features, or gradients in a head, to those of theta.
  virtual void transform(const double* rows, int count, std::ptrdiff_t stride,
                         double* out) const = 0;
};

}  // namespace dualfit::detail
