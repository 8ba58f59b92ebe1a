// Where the classes are separable, a tiny limit is approached from outside, to within rounding, and
// cannot outbid the l2 term. Longer weights meet it with room to spare.
#pragma once

#include "solve/context.hpp"

namespace dualfit::detail {

/// It refers to `context`, whose observer still sees the objective with its l2 term.
Context without_l2(const Context& context);

/// Steps towards the least loss under no limit, and ends early at weights that meet the limits.
Iterate towards_least_loss(const Context& bare, const Iterate& start);

/// A multiple of `nearest` that meets the limits; or else, if there are any, weights that do on the
/// way from `start` to the least loss with no l2 term, or a multiple of those.
std::optional<Iterate> separated(const Context& context, const Iterate& nearest,
                                 const Iterate& start);

}  // namespace dualfit::detail
