// Where a rate concerns the rows of one level, that level's weight alone can put it exactly at its
// limit. The levels share no row, so one bisection finds the edges of them all.
#pragma once

#include "solve/newton.hpp"

namespace dualfit::detail {

struct Edges {
  /// For each inequality: the shift at which its surrogate is tight just where it is; or NaN.
  Vector shifts;
  /// Newton's point, with each level that is past an edge, or that pays for one, moved to it.
  Iterate mended;
};

/// Nothing unless Newton keeps the levels apart, and some rate has an edge.
std::optional<Edges> find_edges(const Newton& newton);

}  // namespace dualfit::detail
