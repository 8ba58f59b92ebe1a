// Exact quantiles of values that lie in several processes, from a few rounds of histograms.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "base/team.hpp"
#include "data/peers.hpp"

namespace dualfit::detail {

/// Values, none of them NaN, each with a positive weight.
using Weighted = std::vector<std::pair<double, double>>;

/// The least value up to which the weight reaches a share of the whole, and the least up to which
/// it passes that share. Both are 0 if there are no values.
struct Quantile {
  double reaches = 0, passes = 0;
};

/// One for each of `lists` lists. `read(list, out)` appends this process's part of a list; it is
/// called once a round, so that only one list for each thread is ever in memory.
std::vector<Quantile> pooled_quantiles(Team& team, const Peers& peers, std::size_t lists,
                                       double share,
                                       const std::function<void(std::size_t, Weighted&)>& read);

/// The value that the largest `share` of the weight reaches. Threads share out the `parts`.
double pooled_upper_quantile(Team& team, const Peers& peers, std::vector<Weighted> parts,
                             double share);

}  // namespace dualfit::detail
