// Bounds on comparisons between means, from one-sided bounds on each mean.
//
// To hold with probability 1 - delta, a bound that can certify (difference_upper, ratio_lower,
// gap_upper, min_ratio_lower) needs each side of each interval at delta / 2,
// however many groups there are: only the truly worst pair has to be covered. A bound that can
// prove a violation (the others) needs each side at delta / (2 * number of intervals). A group with
// no rows is passed as its whole range, never dropped.
#pragma once

#include <vector>

#include "base/interval.hpp"

namespace dualfit::detail {

// mean_a - mean_b, and mean_a / mean_b for means that cannot be negative.
double difference_upper(Interval a, Interval b);
double ratio_lower(Interval a, Interval b);

// The largest mean minus the smallest; 0 for a single group.
double gap_upper(const std::vector<Interval>& groups);
double gap_lower(const std::vector<Interval>& groups);

// The smallest mean over the largest, for means that cannot be negative; 1 for a single group.
double min_ratio_lower(const std::vector<Interval>& groups);
double min_ratio_upper(const std::vector<Interval>& groups);

}  // namespace dualfit::detail
