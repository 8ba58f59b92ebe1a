#include "solve/smooth_problem.hpp"

#include <cmath>

#include "solve/qp.hpp"

namespace dualfit::detail {
namespace {

/// A sum of many terms of size 1 is taken to vanish when it is this small.
constexpr double kVanishing = 1e-12;
constexpr double kRounding = 4e-15;
/// What is left of such a sum is charged for over this many natural units of its weight.
constexpr double kCharged = 4;

}  // namespace

SmoothProblem::SmoothProblem(const Context& given, Scope wanted)
    : context(given),
      scope(std::move(wanted)),
      unit_(scope.objective == &given.plan.goal ? given.plan.unit : 1) {
  const Plan& plan = context.plan;
  const Geometry& geometry = context.geometry;
  const Shape shape = context.rows.shape();
  ridge = metric = caps = Vector::Zero(shape.size());
  for (int i = 0; i < shape.weights(); ++i) {
    metric[i] = geometry.energy[i % shape.width] / (geometry.spread * geometry.spread);
    if (scope.objective) ridge[i] = geometry.l2[i % shape.width] / unit_;
  }
  for (int l = 0; l < shape.auxiliaries; ++l) {
    metric[shape.weights() + l] = 1 / std::pow(plan.auxiliaries[l].unit, 2);
    caps[shape.weights() + l] = plan.auxiliaries[l].tail < 0;
  }
  in_scope.resize(count_of(plan.inequalities));
  for (int i = 0; i < in_scope.size(); ++i) {
    const int entry = plan.inequalities[i].entry;
    in_scope[i] = entry < 0 ? scope.objective == &plan.goal : scope.entries[entry];
  }
}

Vector SmoothProblem::inequalities(const std::vector<double>& sums, const Vector& x) const {
  const Plan& plan = context.plan;
  Vector c(in_scope.size());
  for (int i = 0; i < c.size(); ++i) {
    c[i] = in_scope[i] ? plan.value(plan.inequalities[i].form, context.values(sums, x.data())) /
                             plan.inequalities[i].unit
                       : 0;
  }
  return c;
}

void SmoothProblem::add_gradient(const Form& form, double factor, const Sums& sums,
                                 double* gradient) const {
  const Eigen::Index size = metric.size();
  for (const Term& term : form.means) {
    Eigen::Map<Vector>(gradient, size) +=
        factor * term.weight / context.plan.means[term.index].weight *
        Eigen::Map<const Vector>(&sums.gradients[term.index * size], size);
  }
  for (const Term& term : form.auxiliaries)
    gradient[context.rows.shape().weights() + term.index] += factor * term.weight;
}

Linearization SmoothProblem::at(const Vector& x, const Vector* step, Request request,
                                const Vector& multipliers) const {
  const Plan& plan = context.plan;
  std::vector<double> weights(plan.means.size(), 0.0);
  if (scope.objective) plan.add_weights(*scope.objective, 1 / unit_, weights.data());
  for (int i = 0; i < in_scope.size(); ++i) {
    plan.add_weights(plan.inequalities[i].form,
                     in_scope[i] * multipliers[i] / plan.inequalities[i].unit, weights.data());
  }
  Linearization t;
  t.x = step ? x + *step : x;
  const bool sees_step = step && plan.kinked();
  request.point = sees_step ? x.data() : t.x.data();
  request.step = sees_step ? step->data() : nullptr;
  request.weights = weights.data();
  request.every = scope.every;
  t.sums = context.rows.sums(request);

  t.gradient = ridge.cwiseProduct(t.x);
  if (scope.objective) {
    t.f = plan.value(*scope.objective, context.values(t.sums.smooth, t.x.data())) / unit_ +
          t.gradient.dot(t.x) / 2;
    add_gradient(*scope.objective, 1 / unit_, t.sums, t.gradient.data());
  }
  t.c = inequalities(t.sums.smooth, t.x);
  t.jacobian = Matrix::Zero(in_scope.size(), x.size());
  for (int i = 0; i < in_scope.size(); ++i) {
    if (in_scope[i])
      add_gradient(plan.inequalities[i].form, 1 / plan.inequalities[i].unit, t.sums,
                   &t.jacobian(i, 0));
  }
  return t;
}

std::optional<Proof> SmoothProblem::prove(const Linearization& latest,
                                          const std::deque<Linearization>& earlier,
                                          const Vector& multipliers) const {
  const auto bound = std::max(lower_bound(latest, multipliers),
                              lower_bound(balance(latest, earlier, multipliers), multipliers));
  return bound ? std::optional(Proof{*bound, multipliers}) : std::nullopt;
}

// A mixture of tangents lies below a convex problem too. This is `latest` with a little of the
// `earlier` ones, so that its gradient comes nearest to vanishing where it must.
Linearization SmoothProblem::balance(const Linearization& latest,
                                     const std::deque<Linearization>& earlier,
                                     const Vector& multipliers) const {
  const auto count = static_cast<Eigen::Index>(earlier.size());
  // Every tangent has the same slope in a cap.
  const Vector free = (ridge.array() == 0 && metric.array() > 0 && caps.array() == 0)
                          .select(metric.array().rsqrt(), 0);
  const Vector residual = latest.lagrangian_gradient(multipliers).cwiseProduct(free);
  Linearization mixed{latest.x, {}, latest.f, latest.c, latest.gradient, latest.jacobian};
  const double size = residual.norm();
  if (size == 0 || (free.array() > 0).count() > count) return mixed;
  // The slight cost of each share prefers the later tangents, which lie closer.
  Matrix changes(count, free.size());
  Vector costs(count);
  for (Eigen::Index j = 0; j < count; ++j) {
    changes.row(j) =
        (earlier[j].lagrangian_gradient(multipliers).cwiseProduct(free) - residual) / size;
    costs[j] = -1e-11 * changes.row(j).norm() * static_cast<double>(count - j);
  }
  const Vector shares =
      solve(context.team, {changes, residual / size, costs, Vector::Zero(count),
                           Vector::Constant(count, 1.0 / static_cast<double>(count))})
          .multipliers;
  for (Eigen::Index j = 0; j < count; ++j) {
    if (shares[j] == 0) continue;
    const Linearization& old = earlier[j];
    const Vector moved = latest.x - old.x, pull = ridge.cwiseProduct(moved);
    mixed.f += shares[j] * (old.f + (old.gradient + pull / 2).dot(moved) - latest.f);
    mixed.c += shares[j] * (old.c + old.jacobian * moved - latest.c);
    mixed.gradient += shares[j] * (old.gradient + pull - latest.gradient);
    mixed.jacobian += shares[j] * (old.jacobian - latest.jacobian);
  }
  return mixed;
}

// The Lagrangian is at least its tangent plus the l2 term's curvature, whose minimum is known.
std::optional<double> SmoothProblem::lower_bound(const Linearization& t,
                                                 const Vector& multipliers) const {
  const Vector residual = t.lagrangian_gradient(multipliers);
  const double weight = (scope.objective ? 1 : 0) + multipliers.lpNorm<1>();
  // Scores far from zero round more coarsely, and so does all that is made from them.
  const double size = metric.cwiseSqrt().dot(t.x.cwiseAbs());
  const bool cancelled = context.geometry.cancelled;
  const Vector inverse =
      (metric.array() > 0).select(metric.array().rsqrt(), 0) / std::pow(context.geometry.spread, 2);
  double terms = cancelled ? t.x.cwiseProduct(inverse).norm() : 0;
  for (const Loss& loss : context.plan.losses) {
    if (!loss.is(LossType::residual)) terms = std::max(terms, std::abs(loss.origin) / loss.spread);
  }
  const double noise =
      weight * (kVanishing + kRounding * std::max(terms, std::sqrt(metric.dot(t.x.cwiseAbs2()))));
  double bound = t.f + multipliers.dot(t.c) - kRounding * (std::abs(t.f) + weight * (1 + size / 8));
  for (int i = 0; i < residual.size(); ++i) {
    const double slope = std::abs(residual[i]), scale = std::sqrt(metric[i]);
    if (slope == 0) continue;
    const double by_ridge = ridge[i] > 0 ? slope * slope / (2 * ridge[i]) : kInfinity;
    const double by_rounding =
        slope <= noise * scale + (cancelled ? weight * kRounding * inverse[i] : 0)
            ? kCharged * slope / scale
            : kInfinity;
    bound -= std::min(by_ridge, by_rounding);
  }
  return std::isfinite(bound) ? std::optional(bound) : std::nullopt;
}

}  // namespace dualfit::detail
