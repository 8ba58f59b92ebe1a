// Summaries of a table's numeric columns over the labelled rows of every process.
#pragma once

#include <vector>

#include "base/team.hpp"
#include "data/sample.hpp"
#include "simd/kernels.hpp"

namespace dualfit::detail {

struct Moments {
  double mean = 0;
  double variance = 0;
  double density = 0;     ///< the share of rows that are not 0
  bool indicator = true;  ///< every value is 0 or 1
  double missing = 0;     ///< the share of the weight that is missing
  double median = kNaN;   ///< found only for imputing; the moments then count it for the missing
};

/// One for each of `columns`. Infinity is refused, and so is NaN unless `impute` is set.
std::vector<Moments> find_moments(Team& team, const Sample& sample,
                                  const std::vector<std::size_t>& columns, bool impute);

}  // namespace dualfit::detail
