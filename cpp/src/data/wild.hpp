// Columns in which some cells, such as codes for "unknown", lie so far out that the mean and the
// deviation say nothing of the rest.
#pragma once

#include <optional>

#include "data/moments.hpp"

namespace dualfit::detail {

struct WildColumn {
  std::size_t column = 0;         ///< of the table, and later of the encoding
  double median = 0, spread = 1;  ///< of the ordinary cells
  double deviation = 1;           ///< of all the cells
  double value = 0;               ///< the farthest out in this process
  std::size_t row = 0;
};

/// One entry for each of `columns`, which have these moments.
std::vector<std::optional<WildColumn>> find_wild(Team& team, const Sample& sample,
                                                 const std::vector<std::size_t>& columns,
                                                 const std::vector<Moments>& moments);

}  // namespace dualfit::detail
