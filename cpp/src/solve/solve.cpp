#include "solve/solve.hpp"

#include <algorithm>

#include "solve/convex.hpp"
#include "solve/local.hpp"
#include "solve/separate.hpp"

namespace dualfit::detail {

Solution solve_once(const Context& context, const Iterate& start, const Exact& options, bool warm,
                    bool free) {
  return context.plan.convex()
             ? solve_convex(context, start, options, warm)
             : solve_local(context, start, {options.tol, options.max_iter, warm, {}, free});
}

bool conclusive(const Solution& solution, const Exact& options) {
  return solution.stopped || solution.diverged || solution.conflict || options.max_iter;
}

Solution with_larger_weights(const Context& context, Solution unmet, const Iterate& start,
                             const Exact& options) {
  if (!context.geometry.wild && context.geometry.largest_l2() == 0) return unmet;
  const Context bare = without_l2(context);
  Iterate from = towards_least_loss(bare, start);
  std::fill(from.multipliers.begin(), from.multipliers.end(), 0.0);
  Solution loose = solve_once(bare, from, options, true);
  if (loose.stopped) unmet.stop();
  if (conclusive(loose, options) || !context.meets(loose.point)) return unmet;
  Solution found = solve_once(context, loose, options, true);
  if (found.stopped) unmet.stop();
  if (!context.meets(found.point)) return unmet;
  if (!found.diverged) found.dual_bound = std::max(found.dual_bound, unmet.dual_bound);
  return found;
}

}  // namespace dualfit::detail
