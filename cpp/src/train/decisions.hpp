// A classifier under rates: its cut-off, its probabilities, and its limits on new rows.
// docs/decisions.md has the steps.
#pragma once

#include "train/fit.hpp"

namespace dualfit::detail {

/// As `fit`, which is all that a problem with no rate needs.
Outcome fit_decisions(const Setup& setup, const Plan& plan, const Options& options,
                      const Iterate* warm);

/// The same decisions with calibrated probabilities, if the cut-off is free and nothing in the
/// problem reads them; and otherwise `outcome` itself.
Outcome recalibrated(const Setup& setup, const Plan& plan, Outcome outcome,
                     const Resources& resources);

/// An answer to other limits that meets these too. Its probabilities stay, and its cut-off moves
/// towards 0.5 as far as these limits allow, if that is more accurate.
Outcome reused(const Setup& setup, const Plan& plan, const Outcome& answer,
               const Resources& resources);

}  // namespace dualfit::detail
