// What may be written. These checks need no data, so they run when a measure is written.
#pragma once

#include <string>
#include <vector>

#include "loss/loss.hpp"

namespace dualfit::detail {

void check(const Measure& measure);
void check(const Constraint& constraint);
void check_objective(const Measure& measure);
/// Refuses a limit above 1 on a share. It is apart from `check`, which a saved model must pass.
void refuse_percentage(const Constraint& constraint);

Argument parameter_of(const Measure& measure);
/// Whether the measure compares the groups of its `by`, or has a copy for each.
bool compares_groups(const Measure& measure);
/// The `by` that gives a constraint on this measure a line for each group.
std::vector<std::string> copies_by(const Measure& measure);
bool has_rate(const Measure& measure);

std::string to_string(const Condition& condition);

/// Calls `visit` on the measure and on all within it.
template <class Visit>
void each_measure(const Measure& measure, const Visit& visit) {
  visit(measure);
  for (const Measure& operand : measure.operands) each_measure(operand, visit);
}

}  // namespace dualfit::detail
