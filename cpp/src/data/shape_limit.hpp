// A requirement on how the score moves with one column, whatever the other columns hold.
#pragma once

#include "data/encoding.hpp"

namespace dualfit::detail {

/// A linear inequality: the sum of coefficient * value[place] is at most `width` times a limit.
struct Wall {
  std::vector<std::pair<int, double>> terms;
  double width = 1;
  bool necessary = true;  ///< or else a model may have the shape without it

  double at(const double* values) const {
    double sum = 0;
    for (const auto& [place, coefficient] : terms) sum += coefficient * values[place];
    return sum;
  }
};

struct ShapeLimit {
  enum class Kind { increasing, decreasing, convex, concave, slope };

  /// Those among the requirements. They speak of the positive class, so where that is the first of
  /// two, the score has their mirror image.
  static std::vector<ShapeLimit> all(const std::vector<Constraint>& constraints, const Task& task);

  bool monotone() const { return kind == Kind::increasing || kind == Kind::decreasing; }
  /// -1 if it is the mirror image of increasing or of convex.
  double sign() const { return kind == Kind::decreasing || kind == Kind::concave ? -1 : 1; }
  /// Its column's place. Refuses a column that the model does not see, or of the wrong type.
  int find(const Encoding& encoding) const;
  /// The column's knots, or the categories of `order`, in rising order.
  std::vector<int> path(const ColumnTransform& transform) const;
  /// What it asks of a table over the slots of a column that is text, or has curves.
  std::vector<Wall> walls(const ColumnTransform& transform) const;

  Kind kind;
  std::string name, column;
  std::vector<Value> order;
  double limit;
  std::size_t constraint;  ///< its place among them
};

}  // namespace dualfit::detail
