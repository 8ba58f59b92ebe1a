// What counts and amounts ask of a problem: a link, and targets that the measures can take.
#pragma once

#include "plan/cells.hpp"
#include "plan/plan.hpp"

namespace dualfit::detail {

/// With its link settled.
Specification with_link(Specification specification);

/// Refuses a target that has no deviance and, for training, a group with nothing to balance.
void check_amounts(const Sample& sample, const Partition& partition, const Plan& plan,
                   Purpose purpose);

}  // namespace dualfit::detail
