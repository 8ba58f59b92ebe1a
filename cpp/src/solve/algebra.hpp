// Eigen, for the solvers' small vectors and matrices. It stays out of every other layer, and the
// build renames its namespace, so that it cannot clash with an embedder's own copy.
#pragma once

#include <Eigen/Core>
#include <vector>

namespace dualfit::detail {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

inline Vector to_vector(const std::vector<double>& values) {
  return Eigen::Map<const Vector>(values.data(), static_cast<Eigen::Index>(values.size()));
}

inline std::vector<double> to_list(const Vector& values) { return {values.begin(), values.end()}; }

}  // namespace dualfit::detail
