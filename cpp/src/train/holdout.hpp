// Training that ends in a certificate: the held-out rows choose a head along a path.
#pragma once

#include "train/fit.hpp"
#include "train/split.hpp"

namespace dualfit::detail {

/// Moves `outcome`, the answer at the user's own limits, as little as a certificate needs. Its
/// result stays against those limits.
Certificate certify_along_path(const Setup& setup, const Split& split, const Options& options,
                               Outcome& outcome);

}  // namespace dualfit::detail
