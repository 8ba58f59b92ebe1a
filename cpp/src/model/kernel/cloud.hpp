// Where the encoded rows lie, as sums over all of them. Neither the rows' order nor the way in
// which repeats are written changes it.
#pragma once

#include "data/design.hpp"

namespace dualfit::detail {

/// Each vector is by position. The constant has no spread.
struct Cloud {
  /// A sketch of this many directions stands in for the covariance, whatever the width.
  static constexpr int kAxes = simd::kPanel;

  /// Over the labelled rows of every process, by their weights.
  Cloud(Team& team, const Design& design);

  /// For each position, kAxes loadings F. The covariance is about FF' plus something positive.
  Buffer<double> axes(Team& team, const Design& design, std::uint64_t seed) const;

  std::vector<double> mean, variance;
  std::vector<double> deviation;  ///< the mean distance from `mean`
  std::vector<double> kurtosis;   ///< about one over the share of the rows that make the variance

 private:
  Buffer<double> blurred(Buffer<double> loadings, const Design& design) const;
};

/// The number of different labelled rows, or `most` if that is less.
std::size_t distinct_rows(const Design& design, std::size_t most);

}  // namespace dualfit::detail
