// Where to put the knots of a curve. A knot is a value that many rows share, or else a round number
// between rows, so it gives no row's value away.
#pragma once

#include <vector>

#include "base/team.hpp"
#include "data/selection.hpp"

namespace dualfit::detail {

/// For each column's values, each with the number of rows that it counts as: from two to its `most`
/// knots, about evenly spread over the rows of every process, a frequent value counting once.
std::vector<std::vector<double>> choose_knots(Team& team, const Peers& peers,
                                              std::vector<Weighted> columns,
                                              const std::vector<int>& most);

}  // namespace dualfit::detail
