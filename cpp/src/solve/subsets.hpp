// What groups of variables are worth to a quadratic, when the others that are in use may move too.
#pragma once

#include <vector>

#include "base/team.hpp"

namespace dualfit::detail {

/// gradient . x + x' curvature x / 2
struct GroupedQuadratic {
  std::vector<double> gradient;
  std::vector<double> curvature;  ///< the whole matrix, or its diagonal alone
  std::vector<std::vector<int>> groups;
  std::vector<int> always;  ///< variables that are in use whatever is chosen

  /// How far each group would lower it, beside those `chosen`, which are at their best already.
  std::vector<double> gains(Team& team, const std::vector<int>& chosen) const;
  /// The groups that are left when the one that is worth least is dropped, again and again. That
  /// keeps groups which count only together.
  std::vector<int> survivors(Team& team, int count) const;
};

}  // namespace dualfit::detail
