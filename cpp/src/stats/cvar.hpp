// Confidence bounds on the mean of a bounded loss over its worst share alpha of rows:
// CVaR = min over t of t + E (loss - t)+ / alpha.
#pragma once

#include "stats/batches.hpp"
#include "stats/bounded_sample.hpp"

namespace dualfit::detail {

// Valid for any `threshold` t fixed beforehand, and tightest at the loss's (1 - alpha)-quantile,
// so take that quantile from the training rows.
double cvar_upper(const BoundedSample& sample, double alpha, double threshold, double delta);

// Cuts [low, high] into `cells` equal cells. Only the one that holds the true minimiser has to be
// covered, so delta is not split, and more cells cost only time.
double cvar_lower(const BoundedSample& sample, double alpha, int cells, double delta);
// The same for batches with a bin for each cell.
double cvar_lower(const Batches& batches, double alpha, int cells, double delta);

}  // namespace dualfit::detail
