// From the constraint tree and the cells to a plan: an entry for each line of the result.
#pragma once

#include "plan/cells.hpp"
#include "plan/plan.hpp"

namespace dualfit::detail {

/// Log-loss, or squared error.
Measure default_objective(const Task& task);

/// `targets` gives the losses their natural scales.
/// With `names`, no mean is shared, and each gets a name that is the same whatever the rows.
Plan compile(const Measure& objective, const std::vector<Constraint>& constraints, const Task& task,
             const TargetSummary& targets, const Cells& cells, Purpose purpose,
             std::vector<std::string>* names = nullptr);

}  // namespace dualfit::detail
