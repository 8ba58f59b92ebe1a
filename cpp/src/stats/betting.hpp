// Confidence bounds on the mean of a bounded loss, by betting (Waudby-Smith and Ramdas).
#pragma once

#include "stats/batches.hpp"
#include "stats/bounded_sample.hpp"

namespace dualfit::detail {

/// One-sided bounds on E[w x] / E[w], each wrong with probability at most delta. They never cross
/// the sample mean. No rows, or no weight, gives [low, high].
double betting_upper(const BoundedSample& sample, double delta);
double betting_lower(const BoundedSample& sample, double delta);

/// The same game with one bet for each batch, from above (`side` 1) or below (-1).
double betting_bound(const Batches& batches, int side, double delta);

}  // namespace dualfit::detail
