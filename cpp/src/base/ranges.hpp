// Passes over rows, shared among threads in ranges that do not depend on their number.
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

/// total += what body(block, worker, sums) adds for each block. A task takes `together` blocks,
/// which fixes the order of the sums.
template <class Body>
void sum_blocks(Team& team, std::size_t blocks, std::size_t together, std::size_t length,
                double* total, const Body& body) {
  team.sum(divide_up(blocks, together), length, total,
           [&](std::size_t i, int worker, double* sums) {
             for (std::size_t b = i * together; b < std::min(blocks, (i + 1) * together); ++b) {
               team.poll(worker);
               body(b, worker, sums);
             }
           });
}

/// The same with no sums: body(block, worker).
template <class Body>
void each_block(Team& team, std::size_t blocks, std::size_t together, const Body& body) {
  sum_blocks(team, blocks, together, 0, nullptr,
             [&](std::size_t b, int worker, double*) { body(b, worker); });
}

}  // namespace dualfit::detail
