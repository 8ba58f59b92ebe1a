// Where a solver starts the levels that stand for a maximum.
#pragma once

#include <algorithm>

#include "problem/plan.hpp"

namespace dualfit::detail {

/// Puts each cap where it just covers its pieces.
inline void settle_caps(const Plan& plan, const double* sums, double* levels) {
  // A cap that lies within another's pieces comes later in the list.
  for (int l = count_of(plan.levels) - 1; l >= 0; --l) {
    if (plan.levels[l].tail >= 0) continue;
    double shortfall = -kInfinity;
    for (const Row& row : plan.rows) {
      for (const Term& term : row.form.levels) {
        if (term.index != l || term.weight >= 0) continue;
        shortfall = std::max(shortfall, plan.value(row.form, {sums, levels}) / -term.weight);
      }
    }
    levels[l] += shortfall;
  }
}

}  // namespace dualfit::detail
