// The solvers see scores as they are. A model with y_range clips them, and is judged so.
#pragma once

#include "train/fit.hpp"

namespace dualfit::detail {

/// As `fit`, with a result that is true of the predictions that the model returns. Where clipping
/// breaks a limit, it solves again with the limit moved by that much.
Outcome fit_as_deployed(const Setup& setup, const Plan& plan, const Options& options,
                        const Iterate* warm);

/// Makes a result true of the clipped predictions, if the model has y_range.
void restate_clipped(const Setup& setup, const Plan& plan, Outcome& outcome,
                     const Resources& resources);

}  // namespace dualfit::detail
