// Which columns a sketch reads, and how coarsely: enough to tell the rows apart, and no more, since
// every further edge of the grid is one that rounding can carry a row across.
#pragma once

#include "data/keys.hpp"

namespace dualfit::detail {

std::vector<KeyColumn> choose_grid(const Sample& sample, const std::vector<std::size_t>& columns);

}  // namespace dualfit::detail
