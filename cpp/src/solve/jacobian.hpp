// The gradients of the inequalities, one a row. With a limit for each of a column's many levels,
// most rows touch one level, and only that one is stored.
#pragma once

#include "evaluate/evaluator.hpp"
#include "solve/algebra.hpp"

namespace dualfit::detail {

/// The columns that are no levels; and those put back beside the levels'.
Matrix others_of(const Levels& levels, const Matrix& rows);
Matrix joined(const Levels& levels, const Matrix& others, const Matrix& of_levels);

struct Jacobian {
  Jacobian() = default;
  /// All zeros. With no levels, `others` is the whole of it.
  Jacobian(Eigen::Index rows, Eigen::Index size, Levels apart);

  Vector operator*(const Vector& step) const;
  /// The sum of the rows, each times its factor.
  Vector combined(const Vector& factors) const;
  void set_row(Eigen::Index row, const Vector& gradient);
  /// One that `wide` lists, in full.
  Vector wide_row(std::size_t place) const;
  /// Each row's sum of squares over the levels.
  Vector level_squares() const;
  bool finite() const;
  std::size_t numbers() const { return others.size() + own.size() + wide.size() * levels.count; }

  Levels levels;
  Matrix others;
  std::vector<int> level;  ///< the one that each row touches, counted from the first
  Vector own;              ///< its entry there, or 0
  std::vector<std::pair<Eigen::Index, Vector>>
      wide;  ///< rows that touch several, with their entries
};

}  // namespace dualfit::detail
