// Chooses between the convex and the local solver, and tries again where limits stay unmet.
#pragma once

#include "solve/context.hpp"

namespace dualfit::detail {

/// `warm` and `free` are as in LocalOptions.
Solution solve_once(const Context& context, const Iterate& start, const Exact& options, bool warm,
                    bool free = false);

/// Whether a further attempt would be futile, or against the user's wish.
bool conclusive(const Solution& solution, const Exact& options);

/// Multipliers are capped, so they cannot outbid the l2 term on huge weights, and limits can hold a
/// wild column's weight near 0. So this seeks the limits with no l2 term, from the least loss, and
/// then lowers the true objective from there. It returns `unmet` if that fails too.
Solution with_larger_weights(const Context& context, Solution unmet, const Iterate& start,
                             const Exact& options);

}  // namespace dualfit::detail
