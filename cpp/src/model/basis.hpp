// Coordinates theta for a head, in which its penalty is a plain sum of squares, so that solvers
// need not know of it. The change is made on heads and sums, not on every row.
#pragma once

#include "data/block.hpp"
#include "data/encoding.hpp"

namespace dualfit::detail {

class Basis {
 public:
  virtual ~Basis() = default;

  /// Of theta, which may be shorter than a head.
  virtual const Layout& layout() const = 0;
  virtual void to_head(const double* theta, double* head) const = 0;
  virtual void to_theta(const double* head, double* theta) const = 0;
  /// Takes `count` gradients in a head, `from` apart, to gradients in theta, `to` apart.
  virtual void pull_back(const double* gradients, int count, std::ptrdiff_t from, double* out,
                         std::ptrdiff_t to) const = 0;
  /// For each position of theta: what its feature cannot exceed on any row, even if no term of it
  /// cancels another. Empty if that is too large to be of use.
  virtual std::vector<double> reach() const { return {}; }
  /// Takes rows of features to those of theta.
  virtual simd::Rows<double> transform(const simd::Rows<double>& x, Block<double>& out) const = 0;
};

}  // namespace dualfit::detail
