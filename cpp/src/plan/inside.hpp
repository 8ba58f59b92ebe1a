// Room for the rounding of predictions, which can break a limit that a solver has just met.
#pragma once

#include "plan/plan.hpp"

namespace dualfit::detail {

/// If the limits of `plan` are all but met at these values, it tightens the inequalities of its
/// copy `aimed` by up to twice the worst miss, and returns true.
bool aim_inside(Plan& aimed, const Plan& plan, const Values& at);

}  // namespace dualfit::detail
