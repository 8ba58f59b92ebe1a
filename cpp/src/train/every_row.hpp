// Solves a plan that has an `every`, by solving plans that have none.
#pragma once

#include "train/fit.hpp"

namespace dualfit::detail {

/// As `fit`, or with `first` as `fit_after`.
Outcome fit_every_row(const Setup& setup, const Plan& plan, const Options& options,
                      const Iterate* warm, const Snapshot* first);

/// As `reassess`, or with `solve` as `refit_head`.
Outcome every_row_from(const Setup& setup, const Plan& plan, const Snapshot& model,
                       const Outcome& like, const Resources& resources, bool solve);

}  // namespace dualfit::detail
