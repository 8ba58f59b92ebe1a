// Where a solver starts the auxiliaries that stand for a maximum.
#pragma once

#include <algorithm>

#include "plan/plan.hpp"

namespace dualfit::detail {

/// Puts each cap where it just covers its pieces.
inline void settle_caps(const Plan& plan, const double* sums, double* auxiliaries) {
  // A cap that lies within another's pieces comes later in the list.
  for (int l = count_of(plan.auxiliaries) - 1; l >= 0; --l) {
    if (plan.auxiliaries[l].tail >= 0) continue;
    double shortfall = -kInfinity;
    for (const Inequality& one : plan.inequalities) {
      for (const Term& term : one.form.auxiliaries) {
        if (term.index != l || term.weight >= 0) continue;
        shortfall = std::max(shortfall, plan.value(one.form, {sums, auxiliaries}) / -term.weight);
      }
    }
    auxiliaries[l] += shortfall;
  }
}

}  // namespace dualfit::detail
