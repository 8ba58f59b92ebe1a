// The walls that one run of Newton's steps has met, which join each step's program.
#pragma once

#include "solve/smooth_problem.hpp"
#include "solve/walls.hpp"

namespace dualfit::detail {

/// The walls, summed with their multipliers: normal . x <= bound holds wherever the shapes do.
struct Force {
  Vector normal, size;  ///< empty without walls. `size` sums the terms' absolute values
  double bound = 0;
  std::map<std::size_t, double> prices;  ///< as in Iterate
};

class NearWalls {
 public:
  /// Shapes hold in every scope that has an objective. Only a search for conflicts drops them.
  NearWalls(const Context& context, const Scope& scope);

  Eigen::Index count() const { return count_of(rows_); }
  bool was_active(Eigen::Index wall) const { return rows_[wall].active; }
  bool broken_at(const Vector& x) const;
  /// Adds those that x breaks. False if there are none.
  bool meet(const Vector& x);
  /// Of the walls from `first` on.
  Matrix normals(Eigen::Index first, Eigen::Index size) const;
  /// How far x is past each.
  Vector excess(const Vector& x) const;
  /// Also forgets those that neither bind nor lie near x.
  Force settle(const Vector& multipliers, const Vector& x);

 private:
  const Walls* walls_;
  std::vector<bool> off_;
  std::vector<Walls::Row> rows_;
};

}  // namespace dualfit::detail
