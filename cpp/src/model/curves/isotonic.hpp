// The nearest monotone table, by pooling adjacent violators.
#pragma once

#include <vector>

namespace dualfit::detail {

/// Makes `sign` times the table rise along `path`, with the least weighted sum of squared changes.
inline void make_monotone(const std::vector<int>& path, double sign, const double* weights,
                          double* table) {
  constexpr double kLeastWeight = 1e-12;  // a slot with no rows follows its neighbours
  struct Pool {
    double mean, weight;
    std::size_t first;
  };
  std::vector<Pool> pools;
  for (std::size_t i = 0; i < path.size(); ++i) {
    Pool pool{table[path[i]], weights[path[i]] + kLeastWeight, i};
    for (; !pools.empty() && sign * pools.back().mean > sign * pool.mean; pools.pop_back()) {
      const Pool& before = pools.back();
      const double weight = before.weight + pool.weight;
      pool = {(before.mean * before.weight + pool.mean * pool.weight) / weight, weight,
              before.first};
    }
    pools.push_back(pool);
  }
  for (std::size_t end = path.size(); !pools.empty(); pools.pop_back()) {
    while (end > pools.back().first) table[path[--end]] = pools.back().mean;
  }
}

}  // namespace dualfit::detail
