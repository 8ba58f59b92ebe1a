// A regression whose target lies far from zero, restated so that its solver loses no digits.
#pragma once

#include "problem/plan.hpp"

namespace dualfit::detail {

/// The same problem, of scores less `origin`.
Plan centerd(Plan plan, double origin);

}  // namespace dualfit::detail
