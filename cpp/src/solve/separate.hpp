// Where the classes are separable, a tiny limit is approached from outside, to within rounding, and
// cannot outbid the l2 term. Longer weights meet it with room to spare.
#pragma once

#include "solve/context.hpp"

namespace dualfit::detail {

/// The first multiple of these weights that meets the limits, if any does.
std::optional<Iterate> stretched(const Context& context, const Iterate& from);

/// The same for weights that minimise the loss with no l2 term, if they part the classes.
std::optional<Iterate> separated(const Context& context, const Iterate& start);

}  // namespace dualfit::detail
