// The check behind "optimal" and "infeasible". It trusts nothing about where a solver stopped.
// docs/proofs.md has the argument.
#pragma once

#include <deque>
#include <optional>

#include "base/team.hpp"
#include "solve/algebra.hpp"

namespace dualfit::detail {

/// At every x, the Lagrangian without its l2 term is at least constant + slope . x - error . |x|.
struct Minorant {
  double constant = 0;
  Vector slope, error;
  /// A slope within this is what rounding the column's cells could give. Zero unless the slopes
  /// were summed without loss.
  Vector negligible;
  Vector multipliers;
};

/// A lower bound on the minimum of a convex problem's Lagrangian at these multipliers.
struct Proof {
  double bound;
  Vector multipliers;
};

/// What is known of each coordinate of x.
struct Coordinates {
  Vector ridge;     ///< the l2 term's curvature
  Vector typical;   ///< the size of its feature, in natural units
  Vector shifts;    ///< 1 at an intercept or an auxiliary, else 0
  int weights = 0;  ///< the auxiliaries follow them
};

/// The bound that the last of `minorants` proves, alone or with a little of the others. `near` is
/// where they were taken.
std::optional<Proof> check(Team& team, const Coordinates& coordinates,
                           const std::deque<Minorant>& minorants, const Vector& near);

}  // namespace dualfit::detail
