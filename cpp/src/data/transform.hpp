// How one column becomes features: their values, their ranges and their names.
#pragma once

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "base/interval.hpp"
#include "base/memory.hpp"

namespace dualfit::detail {

/// A numeric column has its scaled value and perhaps an indicator of "missing". A text column has
/// an indicator for each level, with "missing" last; of exactly two, only the later has one.
struct ColumnTransform {
  std::string name;
  bool text = false;
  std::vector<std::string> levels;
  bool missing_feature = false;
  double fill = kNaN;             ///< stands in for a missing number; NaN refuses one
  double center = 0, factor = 1;  ///< of a number; one that is stored sparsely is never centred
  int first = 0;                  ///< its first feature

  int categories() const { return count_of(levels) + missing_feature; }
  int features() const {
    return text ? (categories() == 2 ? 1 : categories()) : 1 + missing_feature;
  }
  /// The feature that indicates a category of a text column, or -1.
  int indicator(int category) const {
    return categories() != 2 ? first + category : (category == 1 ? first : -1);
  }

  /// Calls put(feature, value) for a number's features; the others are 0. A value that is not
  /// finite says that the number cannot be used.
  template <class Put>
  void encode(double raw, const Put& put) const {
    const bool filled = std::isnan(raw) && !std::isnan(fill);
    put(first, ((filled ? fill : raw) - center) * factor);
    if (filled && missing_feature) put(first + 1, 1.0);
  }

  /// The range of the sum of weight(feature) * value, if any number lies in `raw`.
  Interval range(Interval raw, const std::function<double(int)>& weight) const;
  /// A bound on the sum of the squared values.
  double largest_square(Interval raw) const;
  void add_names(std::vector<std::string>& names) const;
};

}  // namespace dualfit::detail
