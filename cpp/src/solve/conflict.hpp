// Whether a convex problem's constraints can be met at all, and if not, which of them conflict.
#pragma once

#include "solve/context.hpp"

namespace dualfit::detail {

struct Feasibility {
  Iterate nearest;  ///< of least total violation
  Merit merit;
  std::optional<Conflict> conflict;
};

Feasibility find_conflict(const Context& context, const Iterate& start);

}  // namespace dualfit::detail
