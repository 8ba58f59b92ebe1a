// How a table's columns become a model's features.
#pragma once

#include <string>
#include <vector>

#include "base/team.hpp"
#include "data/sample.hpp"

namespace dualfit::detail {

/// A numeric column has its value and perhaps an indicator of "missing". A text column has an
/// indicator for each level, with "missing" last; of exactly two, only the later has one.
struct EncodedColumn {
  std::string name;
  bool text = false;
  std::vector<std::string> levels;
  bool missing_feature = false;
  double fill = kNaN;  ///< stands in for a missing number; NaN refuses one
  int first = 0;       ///< its first feature

  int categories() const { return count_of(levels) + missing_feature; }
  int features() const {
    return text ? (categories() == 2 ? 1 : categories()) : 1 + missing_feature;
  }
  /// The feature that indicates a category of a text column, or -1.
  int indicator(int category) const {
    return categories() != 2 ? first + category : (category == 1 ? first : -1);
  }
};

/// Where features sit in a row: the dense ones, then a constant, zeros up to `stride`, and then
/// the sparse ones, with unused positions up to `width`.
struct Layout {
  int constant = 0;
  int stride = 0;
  int width = 0;
  std::vector<int> positions;  ///< of each feature
  std::vector<double> energy;  ///< the mean square at each position; 0 where nothing ever is

  static Layout dense(int features, int stride);
};

/// Feature f is (raw - center[f]) * factor[f]. A sparse feature is never centred.
struct Encoding {
  std::vector<EncodedColumn> columns;
  std::vector<double> center, factor;
  Layout layout;
  double constant = 1;  ///< 0 for a linear model without an intercept

  std::vector<std::string> names() const;
};

struct EncodingRules {
  std::vector<std::string> ignore;
  bool impute = false;
  bool scale = true;
  bool center = true;
  /// Leave a column that is mostly zeros uncentred, and so sparse. Its mean is small beside its
  /// spread, and a network's biases absorb it.
  bool spare_zeros = false;
};

/// Learns from the labelled rows.
Encoding learn_encoding(Team& team, const Sample& sample, const EncodingRules& rules,
                        std::vector<std::string>& warnings);

/// Sorts levels as numbers if all are, and otherwise as text.
void sort_levels(std::vector<std::string>& levels);

[[noreturn]] void refuse_number(const std::string& column, std::size_t row, double value);

}  // namespace dualfit::detail
