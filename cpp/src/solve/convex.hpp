// Convex problems: the optimum with a proved bound, or a proof that there is no feasible model.
#pragma once

#include "solve/context.hpp"

namespace dualfit::detail {

/// `warm` says that the start is near an answer already.
Solution solve_convex(const Context& context, const Iterate& start, const Exact& options,
                      bool warm);

}  // namespace dualfit::detail
