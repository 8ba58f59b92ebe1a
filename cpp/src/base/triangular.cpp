#include "base/triangular.hpp"

#include <cmath>

#include "simd/dispatch.hpp"

namespace dualfit::detail {
namespace {

constexpr int kBand = 24;    // rows finished at a time
constexpr int kSlice = 128;  // columns in a task

/// Finishes rows [first, first + rows) of x in U'x = b, in `columns` columns starting at b.
void substitute(int n, const double* u, int first, int rows, double* b, std::ptrdiff_t stride,
                int columns) {
  const auto multiply = simd::kernels().dual.multiply;
  alignas(64) double known[kBand * kSlice];
  multiply({rows, columns, first, u + first, 1, n, b, stride, known, kSlice, false});
  double* band = b + first * stride;
  const double* corner = u + static_cast<std::ptrdiff_t>(first) * n + first;
  for (int i = 0; i < rows; ++i) {
    double* sum = known + i * kSlice;
    multiply({1, columns, i, corner + i, 1, n, band, stride, sum, kSlice, true});
    const double inverse = 1 / corner[i * n + i];
    for (int j = 0; j < columns; ++j)
      band[i * stride + j] = (band[i * stride + j] - sum[j]) * inverse;
  }
}

/// Factors the diagonal block that starts at row `first`, given the rows above it.
bool factor_corner(int n, double* a, int first, int rows) {
  alignas(64) double known[kBand * kBand];
  simd::kernels().dual.multiply(
      {rows, rows, first, a + first, 1, n, a + first, n, known, kBand, false});
  double* corner = a + static_cast<std::ptrdiff_t>(first) * n + first;
  for (int i = 0; i < rows; ++i) {
    double* row = corner + i * n;
    std::fill(row - first, row + i, 0.0);
    for (int j = i; j < rows; ++j) {
      double rest = row[j] - known[i * kBand + j];
      for (int k = 0; k < i; ++k) rest -= corner[k * n + i] * corner[k * n + j];
      if (j == i && !(rest > 0 && std::isfinite(rest))) return false;
      row[j] = j == i ? std::sqrt(rest) : rest / row[i];
    }
  }
  return true;
}

}  // namespace

bool cholesky(Team& team, int n, double* a) {
  for (int first = 0; first < n; first += kBand) {
    const int rows = std::min(kBand, n - first), right = first + rows;
    if (!factor_corner(n, a, first, rows)) return false;
    team.run(divide_up(n - right, kSlice), [&](std::size_t slice, int) {
      const int column = right + static_cast<int>(slice) * kSlice;
      substitute(n, a, first, rows, a + column, n, std::min(kSlice, n - column));
    });
  }
  return true;
}

void solve_transposed(Team& team, int n, const double* u, int columns, double* b) {
  team.run(divide_up(columns, kSlice), [&](std::size_t slice, int worker) {
    const int column = static_cast<int>(slice) * kSlice;
    for (int first = 0; first < n; first += kBand) {
      team.poll(worker);
      substitute(n, u, first, std::min(kBand, n - first), b + column, columns,
                 std::min(kSlice, columns - column));
    }
  });
}

void solve_upper(int n, const double* u, double* b) {
  for (int i = n - 1; i >= 0; --i) {
    const double* row = u + static_cast<std::ptrdiff_t>(i) * n;
    double sums[4] = {};
    int j = n;
    for (; j - 4 > i; j -= 4) {
      for (int lane = 0; lane < 4; ++lane) sums[lane] += row[j - 4 + lane] * b[j - 4 + lane];
    }
    for (; j - 1 > i; --j) sums[0] += row[j - 1] * b[j - 1];
    b[i] = (b[i] - (sums[0] + sums[1]) - (sums[2] + sums[3])) / row[i];
  }
}

}  // namespace dualfit::detail
