// Rows dealt at random into batches, and kept as a few moments: all that a bet needs of them, in a
// size that does not depend on their number.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "stats/groups.hpp"
#include "stats/row_values.hpp"

namespace dualfit::detail {

/// The sums of c, c x and c x^2 over some rows, for a coefficient c of each.
struct PowerSums {
  double total = 0, first = 0, second = 0;

  /// The sum of c (x - centre)^2.
  double squares_about(double centre) const;
};

/// Some rows, with values x and weights v in [0, 1].
struct Bin {
  double rows = 0;
  PowerSums by_weight, by_square, by_cube;  ///< with c = v, v^2 and v^3
  Interval span{kInfinity, -kInfinity};     ///< that holds every x

  static Bin of_row(double x, double v) {
    const auto with = [x](double c) { return PowerSums{c, c * x, c * x * x}; };
    return {1, with(v), with(v * v), with(v * v * v), {x, x}};
  }
  void add(const Bin& other);
  /// With offset + factor * x in place of x.
  Bin mapped(double offset, double factor) const;
};

/// Each batch is a histogram, with 0 and 1 standing for the ends of `range`.
struct Batches {
  /// More bins than this hardly tighten a bound.
  static constexpr int kBins = 16;

  Interval range;
  std::vector<std::vector<Bin>> histograms;

  /// Those of (value - threshold)+, in kBins bins. The threshold is `share` of the way along the
  /// range, and must be an edge between bins.
  Batches excess_over(double share) const;
};

/// A row's batch depends on the seed and its place in the whole alone, so a table may be sorted,
/// and be split between processes in any way. Values are clipped to `range`. Without `max_weight`,
/// rows weigh the same.
Batches deal(const RowValues& rows, Interval range, std::optional<double> max_weight,
             std::uint64_t seed, int bins = Batches::kBins);

}  // namespace dualfit::detail
