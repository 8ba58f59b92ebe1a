#include "solve/separate.hpp"

#include "solve/newton.hpp"

namespace dualfit::detail {
namespace {

using namespace tuning::separate;

std::optional<Iterate> stretched(const Context& context, const Iterate& from) {
  for (const double factor : kStretches) {
    Iterate longer = from;
    for (int i = 0; i < context.rows.shape().weights(); ++i) longer.point[i] *= factor;
    if (context.meets(longer.point)) return longer;
  }
  return {};
}

}  // namespace

Context without_l2(const Context& context) {
  Context bare = context;
  bare.geometry.l2.assign(bare.geometry.l2.size(), 0.0);
  if (!context.observer) return bare;
  bare.observer = [&context](const Values& at, double objective,
                             const std::vector<double>& multipliers, int planned,
                             const std::function<Snapshot()>& snapshot) {
    const Geometry& geometry = context.geometry;
    const double term =
        geometry.l2_term(context.rows.shape(), snapshot().theta.data()) - geometry.fixed_penalty;
    return context.observer(at, objective + term, multipliers, planned, snapshot);
  };
  return bare;
}

Iterate towards_least_loss(const Context& bare, const Iterate& start) {
  const Plan& plan = bare.plan;
  const Form& objective = plan.guide ? *plan.guide : plan.goal;
  Newton newton(bare, {&objective, std::vector<bool>(plan.entries.size(), false)}, start);
  for (int step = 0; step < kMostSteps; ++step) {
    newton.aim();
    const bool falling = newton.direction().gain > kVanishing * std::abs(newton.here().f);
    if (!(falling || newton.escaping(tuning::convex::kEscapeSlope)) || !newton.step()) break;
    if (Iterate now = newton.iterate(); bare.meets(now.point)) return now;
  }
  Iterate end = newton.iterate();
  if (!(newton.here().f >= tuning::kUnbounded)) return start;
  bare.settle_tails(end.point);
  return end;
}

std::optional<Iterate> separated(const Context& context, const Iterate& nearest,
                                 const Iterate& start) {
  if (auto longer = stretched(context, nearest)) return longer;
  Iterate end = towards_least_loss(without_l2(context), start);
  return context.meets(end.point) ? std::optional(end) : stretched(context, end);
}

}  // namespace dualfit::detail
