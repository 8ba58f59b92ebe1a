// In a requirement each unit weighs the same, shared among those of its rows that a mean counts.
#pragma once

#include "plan/cells.hpp"
#include "plan/plan.hpp"

namespace dualfit::detail {

/// If some of the sample's units have several rows, gives the means of the plan's entries the rows'
/// shares as weights, and makes their `rows` count units. The objective stays a mean over rows.
void weigh_units(const Sample& sample, Partition& partition, Plan& plan);

}  // namespace dualfit::detail
