// Problems that are not convex, rates above all, solved locally by second-order steps.
//
// Steps follow a wide surrogate of each rate, and each inequality is shifted by the measured
// difference between its true value and the surrogate's, so that it is the true value that ends at
// the limit. A wide surrogate sees many rows, and so does not overfit the few near the boundary.
#pragma once

#include "solve/context.hpp"

namespace dualfit::detail {

struct LocalOptions {
  double tol = 1e-9;  ///< on what a further step could gain, in natural units
  std::optional<int> most_steps;
  bool warm = false;                 ///< the start is near an answer already
  std::optional<double> width = {};  ///< of the first surrogate; by default from the scores
  bool free = false;                 ///< the start is the optimum under no limit
};

Solution solve_local(const Context& context, const Iterate& start, const LocalOptions& options);

}  // namespace dualfit::detail
