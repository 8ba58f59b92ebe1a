// What a result says of wild cells and of nearly collinear columns.
#pragma once

#include "train/setup.hpp"

namespace dualfit::detail {

/// Names the wild cells that hold their column's weight down.
void note_deciding_cells(const Setup& setup, const Snapshot& model, Result& result);

/// If a convex problem ended with no proof, names the columns at fault. `collinear` are positions.
void note_obstacles(const Setup& setup, const std::vector<int>& collinear, Result& result);

}  // namespace dualfit::detail
