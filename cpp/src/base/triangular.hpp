// Cholesky factors, blocked over the product kernel. Matrices are row-major, and every dimension
// is a multiple of simd::kPad.
#pragma once

#include "base/team.hpp"

namespace dualfit::detail {

/// Replaces the upper triangle of `a` with U, where a = U'U, and zeroes the rest. Returns false
/// if `a` is not positive definite.
bool cholesky(Team& team, int n, double* a);

/// Replaces the n by `columns` matrix b with the solution x of U'x = b.
void solve_transposed(Team& team, int n, const double* u, int columns, double* b);

/// Replaces the vector b with the solution x of Ux = b.
void solve_upper(int n, const double* u, double* b);

}  // namespace dualfit::detail
