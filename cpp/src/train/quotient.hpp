// An objective that is a quotient, such as an F-score, is solved through its tangents.
#pragma once

#include "train/fit.hpp"

namespace dualfit::detail {

/// As `fit_as_deployed`, which is all that any other objective needs.
Outcome fit_objective(const Setup& setup, const Plan& plan, const Options& options,
                      const Iterate* warm);

/// Puts a quotient's own value in the result, in place of its tangent's.
void restate_objective(const Plan& plan, Outcome& outcome);

}  // namespace dualfit::detail
