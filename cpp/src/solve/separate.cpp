#include "solve/separate.hpp"

#include "solve/newton.hpp"

namespace dualfit::detail {
namespace {

using namespace tuning::separate;

bool meets(const Context& context, Iterate& candidate) {
  const std::vector<double> sums = context.exact_sums(candidate.point);
  return context.merit(sums, candidate.point.data()).met;
}

std::optional<Iterate> stretched(const Context& context, const Iterate& from) {
  for (const double factor : kStretches) {
    Iterate longer = from;
    for (int i = 0; i < context.rows.shape().weights(); ++i) longer.point[i] *= factor;
    if (meets(context, longer)) return longer;
  }
  return {};
}

}  // namespace

std::optional<Iterate> separated(const Context& context, const Iterate& nearest,
                                 const Iterate& start) {
  if (auto longer = stretched(context, nearest)) return longer;
  const Plan& plan = context.plan;
  Context bare = context;
  bare.geometry.l2.assign(bare.geometry.l2.size(), 0.0);
  const Form& objective = plan.guide ? *plan.guide : plan.goal;
  Newton newton(bare, {&objective, std::vector<bool>(plan.entries.size(), false)}, start);
  for (int step = 0; step < kMostSteps; ++step) {
    newton.aim();
    if (!(newton.direction().gain > kVanishing * std::abs(newton.here().f)) || !newton.step())
      break;
    if (Iterate now = newton.iterate(); meets(context, now)) return now;
  }
  return stretched(context, newton.iterate());
}

}  // namespace dualfit::detail
