// A term of an additive model: a table over one column or two, and the waves that it is made of.
#pragma once

#include <array>
#include <cstdint>

#include "data/transform.hpp"

namespace dualfit::detail {

/// A shape along an axis, as a number. Below the count of slots it is that slot's indicator. At
/// the count it is a straight line, and above it a cosine of so many half turns over the knots.
using Wave = std::uint32_t;

/// How a term reads a column: through all of its slots, or through fewer, for a coarser table.
class Axis {
 public:
  /// A coarse axis keeps the knots, or the categories, in `kept`. Other categories share a slot.
  Axis(int column, const ColumnTransform& transform, std::vector<std::uint32_t> kept = {});

  int column() const { return column_; }
  const std::vector<std::uint32_t>& kept() const { return kept_; }
  const std::vector<double>& knots() const { return knots_; }
  int slots() const { return slots_; }
  /// Whether rows can lie between slots.
  bool slides() const { return !knots_.empty(); }
  /// From a place among the column's slots.
  double place(double in_column) const {
    return places_.empty() ? in_column
                           : TablePlace(in_column, count_of(places_)).of(places_.data());
  }

  Wave line() const { return slots_; }
  Wave cosine(int half_turns) const { return slots_ + half_turns; }
  int half_turns(Wave wave) const { return std::max(static_cast<int>(wave) - slots_, 0); }
  bool has(Wave wave) const { return wave < (slides() ? slots_ + knots_.size() : slots_ - 1U); }
  /// Its value at each slot. The mean over the training rows is 0, as is an unknown level's value.
  std::vector<double> values(Wave wave) const;

  std::vector<double> shares;  ///< of the training rows, at each slot

 private:
  int column_, slots_;
  std::vector<std::uint32_t> kept_;
  std::vector<double> knots_;
  std::vector<double> places_;  // of each of the column's slots; empty if all are kept
  std::vector<double> along_;   // each knot's rank among the column's, from 0 to 1
};

/// One coordinate of theta: a wave along each axis, times a scale that stands for its prior.
struct Coordinate {
  std::array<Wave, 2> waves;
  double scale;
};

/// Its table has a cell for each slot, or each pair of slots, with the second running fastest.
struct AdditiveTerm {
  std::vector<Axis> axes;
  std::vector<Coordinate> coordinates;
  /// Further coordinates, each a whole table: the sum of many slight waves, as they were fitted.
  std::vector<double> details = {};

  bool pair() const { return axes.size() == 2; }
  /// A text column's own term, which has a coordinate for each category.
  bool levels() const { return !pair() && !axes[0].slides(); }
  int row_cells() const { return pair() ? axes[1].slots() : 1; }
  int cells() const { return axes[0].slots() * row_cells(); }
  int count() const { return count_of(coordinates) + count_of(details) / cells(); }
  /// For each cell, `stride` apart, the value of each coordinate.
  void write_matrix(double* out, int stride) const;
};

}  // namespace dualfit::detail
