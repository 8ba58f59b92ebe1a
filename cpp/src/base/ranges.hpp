// Light passes over rows, shared among threads in ranges that do not depend on their number.
#pragma once

#include "base/team.hpp"

namespace dualfit::detail {

constexpr std::size_t kRangeRows = 1 << 15;

/// Calls body(first, end) for each range of kRangeRows rows.
template <class Body>
void each_range(Team& team, std::size_t rows, const Body& body) {
  team.run(divide_up(rows, kRangeRows),
           [&](std::size_t i, int) { body(i * kRangeRows, std::min(rows, (i + 1) * kRangeRows)); });
}

/// The sum of what body(first, end, sums) adds to `length` zeros.
template <class Body>
std::vector<double> sum_ranges(Team& team, std::size_t rows, std::size_t length, const Body& body) {
  const std::size_t range = std::max(kRangeRows, length / 4);
  std::vector<double> total(length, 0.0);
  team.sum(divide_up(rows, range), length, total.data(), [&](std::size_t i, int, double* sums) {
    body(i * range, std::min(rows, (i + 1) * range), sums);
  });
  return total;
}

}  // namespace dualfit::detail
