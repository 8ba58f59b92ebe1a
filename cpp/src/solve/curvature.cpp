#include "solve/curvature.hpp"

#include <cmath>

#include "base/text.hpp"
#include "base/triangular.hpp"
#include "simd/kernels.hpp"

namespace dualfit::detail {
namespace {

void factor_square(Team& team, const double* sums, const Vector& added, double* factor) {
  const auto n = static_cast<std::size_t>(added.size());
  // Rounding can leave a singular Hessian slightly indefinite, and a custom loss truly so.
  for (double swell = 2e-15; swell < 1e12; swell *= 30) {
    for (std::size_t first = 0; first < n; first += simd::kPad) {
      for (std::size_t j = first; j < n; ++j) {
        for (std::size_t i = first; i < first + simd::kPad; ++i)
          factor[i * n + j] = sums[j * n + i];
      }
    }
    for (std::size_t i = 0; i < n; ++i)
      factor[i * n + i] = (std::abs(sums[i * n + i]) + added[i]) * (1 + swell);
    if (cholesky(team, static_cast<int>(n), factor)) return;
  }
  // A huge cell can tie its weight to a CVaR's auxiliary, in a row whose own curvature a rate has
  // cancelled. The diagonal alone still gives a step.
  std::fill_n(factor, n * n, 0.0);
  for (std::size_t i = 0; i < n; ++i) factor[i * n + i] = std::abs(sums[i * n + i]) + added[i];
  if (cholesky(team, static_cast<int>(n), factor)) return;
  fail("The loss's curvature is not finite. Scale the columns and the target, ",
       "and check any custom loss.");
}

}  // namespace

void Curvature::reset(const Buffer<double>& sums, const Vector& added, Levels levels, int block) {
  updates_.clear(), block_ = block;
  levels_ = count_of(sums) == added.size() ? Levels{0, count_of(sums)} : levels;
  if (levels_.count == 0) return factor(sums.data(), added);
  factor(eliminate_levels(sums, added).data(), others_of(levels_, added.transpose()).row(0));
}

/// Returns the Schur complement.
Buffer<double> Curvature::eliminate_levels(const Buffer<double>& sums, const Vector& added) {
  const int count = levels_.count, n = static_cast<int>(added.size()) - count;
  const double* const rows = sums.data() + static_cast<std::ptrdiff_t>(n) * n;
  root_ = (Eigen::Map<const Vector>(sums.data() + sums.size() - count, count).cwiseMax(0) +
           added.segment(levels_.first, count))
              .cwiseSqrt();
  coupling_ = root_.cwiseInverse().asDiagonal() * Eigen::Map<const Matrix>(rows, count, n);
  Buffer<double> rest(static_cast<std::size_t>(n) * n, 0.0);
  constexpr int kBand = 48;
  team_.run(divide_up(n, kBand), [&](std::size_t band, int) {
    const int first = static_cast<int>(band) * kBand, end = std::min(first + kBand, n);
    simd::kernels().dual.multiply({end - first, end, count, coupling_.data() + first, 1, n,
                                   coupling_.data(), n, &rest[band * kBand * n], n, false});
  });
  for (std::size_t i = 0; i < rest.size(); ++i) rest[i] = sums[i] - rest[i];
  return rest;
}

template <class Visit>
void Curvature::each_block(Eigen::Index size, const Visit& visit) const {
  const Eigen::Index block = block_ > 0 ? block_ : size;
  for (Eigen::Index first = 0; first < size; first += block)
    visit(first, static_cast<int>(std::min(block, size - first)), first * block);
}

void Curvature::factor(const double* sums, const Vector& added) {
  factor_.resize(added.size() * (block_ > 0 ? block_ : added.size()));
  each_block(added.size(), [&](Eigen::Index first, int n, std::ptrdiff_t place) {
    factor_square(team_, sums + place, added.segment(first, n), &factor_[place]);
  });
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

Matrix Curvature::whiten_others(const Matrix& others) const {
  Matrix columns = Matrix::Zero(others.cols(), round_up(others.rows(), simd::kPad));
  columns.leftCols(others.rows()) = others.transpose();
  each_block(others.cols(), [&](Eigen::Index first, int n, std::ptrdiff_t place) {
    solve_transposed(team_, n, &factor_[place], static_cast<int>(columns.cols()),
                     columns.row(first).data());
  });
  return columns.leftCols(others.rows()).transpose();
}

Jacobian Curvature::whiten_levels(Jacobian rows) const {
  for (Eigen::Index i = 0; i < rows.own.size(); ++i)
    rows.others.row(i) -= (rows.own[i] /= root_[rows.level[i]]) * coupling_.row(rows.level[i]);
  for (auto& [i, entries] : rows.wide) {
    entries.array() /= root_.array();
    rows.others.row(i) -= entries.transpose() * coupling_;
  }
  rows.others = whiten_others(rows.others);
  return rows;
}

Matrix Curvature::whiten(const Matrix& gradients) const {
  const Eigen::Index count = gradients.rows(), n = gradients.cols() - levels_.count;
  Matrix others = others_of(levels_, gradients), of_levels(count, 0);
  if (levels_.count > 0) {
    of_levels =
        gradients.middleCols(levels_.first, levels_.count) * root_.cwiseInverse().asDiagonal();
    Matrix shared(count, n);
    simd::kernels().dual.multiply({static_cast<int>(count), static_cast<int>(n), levels_.count,
                                   of_levels.data(), levels_.count, 1, coupling_.data(), n,
                                   shared.data(), n, false});
    others -= shared;
  }
  Matrix white = joined(levels_, whiten_others(others), of_levels);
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
  Vector others = others_of(levels_, step.transpose()).row(0);
  each_block(others.size(), [&](Eigen::Index first, int n, std::ptrdiff_t place) {
    solve_upper(n, &factor_[place], &others[first]);
  });
  if (levels_.count == 0) return others;
  const Vector of_levels =
      (step.segment(levels_.first, levels_.count) - coupling_ * others).cwiseQuotient(root_);
  return joined(levels_, others.transpose(), of_levels.transpose()).row(0);
}

}  // namespace dualfit::detail
