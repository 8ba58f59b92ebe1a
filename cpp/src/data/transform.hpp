// How one column becomes features: their values, their ranges and their names.
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/interval.hpp"
#include "data/curves.hpp"

namespace dualfit::detail {

/// A numeric column has its scaled value and perhaps an indicator of "missing". A text column has
/// an indicator for each category: its levels, then the pooled one, then "missing". Of exactly two,
/// only the later has one.
/// With `curves`, either kind has the features of those instead, which are all dense.
struct ColumnTransform {
  std::string name;
  bool text = false;
  std::vector<std::string> levels;
  bool pooled = false;         ///< whether rare levels share a category, which has no name
  std::vector<double> shares;  ///< of each category in training; 0.1.0 kept none
  /// If set, an unseen level is refused, unless it is one of these.
  std::optional<std::vector<std::string>> tolerated;
  bool missing_feature = false;
  double fill = kNaN;             ///< stands in for a missing number; NaN refuses one
  double center = 0, factor = 1;  ///< of a number; one that is stored sparsely is never centred
  int first = 0;                  ///< its first feature
  std::optional<Curves> curves;

  int categories() const { return count_of(levels) + pooled + missing_feature; }
  int features() const {
    if (curves) return curves->count;
    return text ? (categories() == 2 ? 1 : categories()) : 1 + missing_feature;
  }
  /// Of its curves.
  int slots() const {
    return text ? categories() + 1
                : count_of(curves->knots) + count_of(curves->codes) + missing_feature;
  }
  /// Where a number lies among those. NaN says that it cannot be used.
  double place(double raw) const {
    if (std::isfinite(raw)) return curves->place(raw);
    if (std::isinf(raw) || std::isnan(fill)) return kNaN;
    return missing_feature ? slots() - 1 : curves->place(fill);
  }
  int level_place(int category) const { return category < 0 ? categories() : category; }
  /// The feature that indicates a category of a text column, or -1.
  int indicator(int category) const {
    return categories() != 2 ? first + category : (category == 1 ? first : -1);
  }

  /// Calls put(feature, value) for a category's features; the others are 0. A negative category
  /// is the average of them all.
  template <class Put>
  void encode_level(int category, const Put& put) const {
    if (curves) return encode_place(level_place(category), put);
    if (category >= 0) {
      if (const int feature = indicator(category); feature >= 0) put(feature, 1.0);
      return;
    }
    for (int k = 0; k < count_of(shares); ++k) {
      if (const int feature = indicator(k); feature >= 0) put(feature, shares[k]);
    }
  }

  /// Calls put(feature, value) for a number's features; the others are 0. A value that is not
  /// finite says that the number cannot be used.
  template <class Put>
  void encode(double raw, const Put& put) const {
    if (curves) return encode_place(place(raw), put);
    const bool filled = std::isnan(raw) && !std::isnan(fill);
    put(first, ((filled ? fill : raw) - center) * factor);
    if (filled && missing_feature) put(first + 1, 1.0);
  }

  void encode_place(double place, const std::function<void(int, double)>& put) const;

  /// The range of the sum of weight(feature) * value, if any number lies in `raw`.
  Interval range(Interval raw, const std::function<double(int)>& weight) const;
  /// A bound on the sum of the squared values.
  double largest_square(Interval raw) const;
  void add_names(std::vector<std::string>& names) const;
};

}  // namespace dualfit::detail
