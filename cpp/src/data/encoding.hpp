// How a table's columns become a model's features.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/team.hpp"
#include "data/sample.hpp"
#include "data/transform.hpp"
#include "data/wild.hpp"

namespace dualfit::detail {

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

/// Takes, for each feature, whether it is dense and its mean square.
Layout lay_out(const std::vector<bool>& dense, const std::vector<double>& energy);

/// The least and greatest value of numeric columns, by name. The others may hold any number.
using ColumnBounds = std::map<std::string, std::pair<double, double>>;
Interval bounds_of(const ColumnTransform& column, const ColumnBounds& bounds);

struct Encoding {
  std::vector<ColumnTransform> columns;
  Layout layout;
  double constant = 1;  ///< 0 for a linear model without an intercept
  /// Known only in training. The energy of each is that of its ordinary cells.
  std::vector<WildColumn> wild;
  /// Columns that `columns_used` left out. Whatever is asked of them holds, as they change nothing.
  std::set<std::string> unused;

  std::vector<std::string> names() const;
  /// The range of the sum of weight(position) * feature over a row, its constant included.
  Interval range(const ColumnBounds& bounds, const std::function<double(int)>& weight) const;
};

struct EncodingRules {
  std::vector<std::string> ignore;
  bool impute = false;
  bool scale = true;
  bool center = true;
  /// Leave a column that is mostly zeros uncentred, and so sparse. Its mean is small beside its
  /// spread, and a network's biases absorb it.
  bool spare_zeros = false;
  std::optional<int> min_level_rows = std::nullopt;
  /// Whether a column refuses unseen levels, given its name and whether it is also sensitive.
  std::function<bool(const std::string&, bool)> closed = [](auto&, bool) { return false; };
  /// Centre and scale a wild column by its ordinary cells. The others then stay as far out as they
  /// were, which only a model that is linear in them can bear.
  bool by_ordinary_cells = false;
  std::set<std::string> unused = {};
};

/// The places of the columns that a model may see.
std::vector<std::size_t> visible_columns(const Sample& sample,
                                         const std::vector<std::string>& ignore);

/// Learns from the labelled rows.
Encoding learn_encoding(Team& team, const Sample& sample, const EncodingRules& rules,
                        std::vector<std::string>& warnings);

/// The same encoding, but that these columns have these curves, with features of these mean
/// squares.
struct CurvedColumn {
  int column;
  Curves curves;
  std::vector<double> energy;
};
Encoding with_curves(Encoding encoding, const std::vector<CurvedColumn>& curved);

/// Sorts levels as numbers if all are, and otherwise as text.
void sort_levels(std::vector<std::string>& levels);

[[noreturn]] void refuse_number(const std::string& column, std::size_t row, double value);

}  // namespace dualfit::detail
