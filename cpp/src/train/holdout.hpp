// Training that ends in a certificate: rows are held out, and limits tightened so that it can pass.
#pragma once

#include "train/fit.hpp"
#include "train/split.hpp"

namespace dualfit::detail {

/// Solves again from `plain`, the outcome at the user's own limits, with the margins that the
/// held-out rows will need. Only their number is read. The result is against the user's limits.
Outcome fit_with_margins(const Setup& setup, const Split& split, const Options& options,
                         Outcome plain);

}  // namespace dualfit::detail
