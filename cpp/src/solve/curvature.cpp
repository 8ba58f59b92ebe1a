#include "solve/curvature.hpp"

#include <cmath>

#include "base/text.hpp"
#include "base/triangular.hpp"
#include "simd/kernels.hpp"

namespace dualfit::detail {

void Curvature::reset(const Buffer<double>& sums, const Vector& added) {
  updates_.clear();
  const auto n = static_cast<std::size_t>(added.size());
  if (sums.size() == n) {
    factor_.clear();
    root_ = (Eigen::Map<const Vector>(sums.data(), added.size()).cwiseMax(0) + added).cwiseSqrt();
    return;
  }
  factor_.resize(n * n);
  // Rounding can leave a singular Hessian slightly indefinite, and a custom loss truly so.
  for (double swell = 2e-15; swell < 1e12; swell *= 30) {
    for (std::size_t first = 0; first < n; first += simd::kPad) {
      for (std::size_t j = first; j < n; ++j) {
        for (std::size_t i = first; i < first + simd::kPad; ++i)
          factor_[i * n + j] = sums[j * n + i];
      }
    }
    for (std::size_t i = 0; i < n; ++i)
      factor_[i * n + i] = (std::abs(sums[i * n + i]) + added[i]) * (1 + swell);
    if (cholesky(team_, static_cast<int>(n), factor_.data())) return;
  }
  fail("The loss's curvature is not finite. Scale the columns and the target, ",
       "and check any custom loss.");
}

// In white coordinates the BFGS update is H = WW', with W = I + (y - as)s' / (a s.s) and
// a^2 = s.y / s.s. Its inverse is I - us', which is all that is kept.
void Curvature::update(const Vector& s, const Vector& change, double least) {
  Vector y = whiten(change.transpose()).row(0);
  const double length = s.squaredNorm();
  if (!(length > 0) || !y.allFinite()) return;
  if (const double along = s.dot(y); along < least * length) {
    const double kept = (1 - least) * length / (length - along);
    y = kept * y + (1 - kept) * s;
  }
  const double along = s.dot(y);
  updates_.emplace_back(s, (y - std::sqrt(along / length) * s) / along);
}

Matrix Curvature::whiten(const Matrix& gradients) const {
  Matrix white;
  if (factor_.empty()) {
    white = gradients * root_.cwiseInverse().asDiagonal();
  } else {
    Matrix columns = Matrix::Zero(gradients.cols(), round_up(gradients.rows(), simd::kPad));
    columns.leftCols(gradients.rows()) = gradients.transpose();
    solve_transposed(team_, static_cast<int>(columns.rows()), factor_.data(),
                     static_cast<int>(columns.cols()), columns.data());
    white = columns.leftCols(gradients.rows()).transpose();
  }
  team_.run(updates_.empty() ? 0 : white.rows(), [&](std::size_t i, int) {
    auto row = white.row(static_cast<Eigen::Index>(i));
    for (const auto& [s, u] : updates_) row -= row.dot(s) * u.transpose();
  });
  return white;
}

Vector Curvature::unwhiten(Vector step) const {
  for (auto update = updates_.rbegin(); update != updates_.rend(); ++update) {
    step -= update->second.dot(step) * update->first;
  }
  if (factor_.empty()) return step.cwiseQuotient(root_);
  solve_upper(static_cast<int>(step.size()), factor_.data(), step.data());
  return step;
}

}  // namespace dualfit::detail
