#include "solve/context.hpp"

#include <cmath>

#include "solve/tuning.hpp"
#include "solve/walls.hpp"

namespace dualfit::detail {

double Geometry::l2_term(const Shape& shape, const double* point) const {
  const double largest = largest_l2();
  double squares = 0;
  for (int i = 0; largest > 0 && i < shape.weights(); ++i)
    squares += l2[i % shape.width] / largest * point[i] * point[i];
  return fixed_penalty + largest / 2 * squares;
}

bool Merit::better_than(const Merit& other) const {
  if (!std::isfinite(objective)) return false;
  if (met != other.met) return met;
  const bool as_near = met || (violation <= other.violation * (1 + 1e-6) &&
                               violation >= other.violation * (1 - 1e-6));
  return as_near ? objective < other.objective : violation < other.violation;
}

Merit Context::merit(const std::vector<double>& sums, const double* point,
                     const std::vector<bool>* only) const {
  const Values at = values(sums, point);
  Merit merit{plan.value(plan.objective, at) + geometry.l2_term(rows.shape(), point), 0, true};
  for (std::size_t e = 0; e < plan.entries.size(); ++e) {
    if (only && !(*only)[e]) continue;
    const Entry& entry = plan.entries[e];
    const Line line = plan.line(entry, at);
    const double unit = entry.kind == Entry::Kind::plain ? entry.unit : 1;
    merit.met &= line.met;
    merit.violation += std::isnan(line.slack) ? 1 : std::max(-line.slack, 0.0) / unit;
  }
  if (const double excess = geometry.walls ? geometry.walls->excess(point, shapes_off(only)) : 0;
      excess > tuning::walls::kRounding)
    merit.met = false, merit.violation += excess;
  return merit;
}

std::vector<bool> Context::shapes_off(const std::vector<bool>* only) const {
  std::vector<bool> off(plan.entries.empty() ? 0 : plan.entries.back().line.constraint + 1, false);
  for (std::size_t e = 0; only && e < plan.entries.size(); ++e)
    off[plan.entries[e].line.constraint] = !(*only)[e];
  return off;
}

bool Context::report(const std::vector<double>& sums, const double* point,
                     const std::vector<double>& multipliers) const {
  if (!observer) return true;
  const Values at = values(sums, point);
  return observer(at, plan.value(plan.objective, at) + geometry.l2_term(rows.shape(), point),
                  multipliers, 0, [&] {
                    return Snapshot{
                        nullptr, {point, point + rows.shape().weights()}, geometry.fixed_penalty};
                  });
}

void Context::settle_tails(std::vector<double>& point) const {
  for (std::size_t l = 0; l < plan.auxiliaries.size(); ++l) {
    const Auxiliary& auxiliary = plan.auxiliaries[l];
    if (auxiliary.tail >= 0)
      point[rows.shape().weights() + l] =
          rows.quantile(point.data(), auxiliary.tail, auxiliary.share);
  }
}

std::vector<double> Context::exact_sums(std::vector<double>& point) const {
  if (geometry.walls) geometry.walls->tidy(point.data());
  settle_tails(point);
  Request request;
  request.point = point.data();
  return rows.sums(request).exact;
}

}  // namespace dualfit::detail
