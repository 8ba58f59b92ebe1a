// A number for each of some rows. They stay in the processes that hold them, and only sums leave.
#pragma once

#include <utility>
#include <vector>

#include "base/ranges.hpp"
#include "data/units.hpp"

namespace dualfit::detail {

/// A view. Arrays over rows are by position, and need be set only in the cells that count.
struct RowValues {
  Team& team;
  const Sample& sample;
  const int* cell_of;
  std::vector<char> counts;                             ///< whether each cell's rows do
  std::vector<std::pair<double, const double*>> terms;  ///< a value is their weighted sum
  const double* chosen = nullptr;                       ///< if set, rows where it is 0 do not count
  const double* shares = nullptr;                       ///< if set, they multiply the weights
  const Units* units = nullptr;  ///< if set, the rows of one are not independent
  std::shared_ptr<const void> owner = nullptr;

  /// Independent values: each unit's weighted mean of max(value, floor), with its rows' total
  /// weight. With no units these are the rows themselves.
  RowValues by_unit(double floor = -kInfinity) const;

  /// The value that the largest `share` of the weight reaches, over every process.
  double upper_quantile(double share) const;
  /// Up to `count` of this process's largest values, from the top, each with its position.
  std::vector<std::pair<double, std::size_t>> largest(std::size_t count) const;

  /// Calls visit(value, weight, position) for this process's rows between two positions.
  template <class Visit>
  void each(std::size_t first, std::size_t end, const Visit& visit) const {
    for (std::size_t i = first; i < end; ++i) {
      if (!counts[cell_of[i]] || (chosen && chosen[i] == 0)) continue;
      double value = 0;
      for (const auto& [factor, values] : terms) value += factor * values[i];
      visit(value, shares ? shares[i] * sample.weight(i) : sample.weight(i), i);
    }
  }

  /// The total, over every process, of what add(value, weight, position, sums) adds for each row.
  template <class Add>
  std::vector<double> sum(std::size_t length, const Add& add) const {
    std::vector<double> total = sum_ranges(
        team, sample.size(), length, [&](std::size_t first, std::size_t end, double* sums) {
          each(first, end, [&](auto... row) { add(row..., sums); });
        });
    sample.peers().sum(total);
    return total;
  }
};

}  // namespace dualfit::detail
