// A regression that is fitted almost exactly, restated on the scale of its residuals. On that of
// its targets, a limit on such errors is below what a solver takes for rounding.
#pragma once

#include "plan/plan.hpp"

namespace dualfit::detail {

struct Magnified {
  Plan plan;     ///< the same problem in smaller natural units, with the same inequalities
  double share;  ///< a score's new natural scale, as a share of the old one

  /// About the least change of a value that is more than rounding, in the new units.
  double rounding() const;
};

/// Empty unless the residuals behind these values are tiny. `penalty` is the l2 term there.
std::optional<Magnified> magnified(const Plan& plan, const Values& at, double penalty);

/// Multipliers of `from`, in the units of `to`.
std::vector<double> converted(std::vector<double> multipliers, const Plan& from, const Plan& to);

}  // namespace dualfit::detail
