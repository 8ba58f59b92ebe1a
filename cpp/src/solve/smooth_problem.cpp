#include "solve/smooth_problem.hpp"

#include <cmath>

#include "solve/tuning.hpp"

namespace dualfit::detail {
namespace {

/// A Hessian may be summed in floats if the l2 term outweighs their rounding, at ordinary
/// multipliers.
constexpr double kLeastRoughRidge = 1e-6, kMostRoughWeight = 30;
constexpr double kLeastRoughCycles = 3e6;  // a cheaper one may as well be exact
constexpr double kMostRoughEnergy = 1e12;  // far from a float's largest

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
  well_ridged_ =
      !plan.kinked() && !geometry.wild &&
      static_cast<double>(context.rows.count()) * context.rows.costs().curvature >
          kLeastRoughCycles &&
      *std::max_element(geometry.energy.begin(), geometry.energy.end()) < kMostRoughEnergy;
  for (int i = 0; i < shape.weights(); ++i)
    well_ridged_ &=
        i % shape.width == geometry.intercept || ridge[i] >= kLeastRoughRidge * metric[i];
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
    const double weight = factor * term.weight / context.plan.means[term.index].weight;
    const NarrowLayout* narrow = sums.narrow.get();
    const double* own = &sums.gradients[narrow ? narrow->start(term.index) : term.index * size];
    if (!narrow || narrow->level[term.index] == NarrowLayout::kWide) {
      Eigen::Map<Vector>(gradient, size) += weight * Eigen::Map<const Vector>(own, size);
      continue;
    }
    const auto [first, count] = narrow->levels;
    for (int i = 0; i < first; ++i) gradient[i] += weight * own[i];
    gradient[first + narrow->level[term.index]] += weight * own[first];
    for (int i = first + count; i < size; ++i) gradient[i] += weight * own[narrow->place(i)];
  }
  for (const Term& term : form.auxiliaries)
    gradient[context.rows.shape().weights() + term.index] += factor * term.weight;
}

/// False if the inequality may touch several levels.
bool SmoothProblem::add_narrow_row(int i, const Sums& sums, Jacobian& jacobian) const {
  const Inequality& one = context.plan.inequalities[i];
  if (!sums.narrow || jacobian.levels.count == 0) return false;
  const NarrowLayout& narrow = *sums.narrow;
  for (const Term& term : one.form.means) {
    const int level = narrow.level[term.index];
    if (level == NarrowLayout::kWide || level != narrow.level[one.form.means[0].index])
      return false;
  }
  const auto [first, count] = narrow.levels;
  double* row = &jacobian.others(i, 0);
  for (const Term& term : one.form.means) {
    const double weight = term.weight / one.unit / context.plan.means[term.index].weight;
    const double* own = &sums.gradients[narrow.start(term.index)];
    for (int j = 0; j < jacobian.others.cols(); ++j)
      row[j] += weight * own[j < first ? j : j + simd::kPad];
    jacobian.level[i] = narrow.level[term.index], jacobian.own[i] += weight * own[first];
  }
  for (const Term& term : one.form.auxiliaries)
    row[context.rows.shape().weights() - count + term.index] += term.weight / one.unit;
  return true;
}

Request SmoothProblem::fitting_request() const {
  using namespace tuning::newton;
  const Levels levels = context.rows.costs().levels;
  const double size = static_cast<double>(metric.size()), others = size - levels.count,
               most = context.plan.kinked() ? kMostFactoredWithKinks : kMostFactored;
  const bool fits = levels.count >= others && size * others <= most * most;
  Request request;
  request.by_levels =
      fits && !context.geometry.walls &&
      count_of(context.plan.inequalities) >= std::max<double>(others, kFewestLimits);
  if (request.by_levels || (fits && levels.count >= kFewestLevels)) request.levels = levels;
  const Shape shape = context.rows.shape();
  request.by_output = shape.outputs > 1 && !context.plan.kinked() &&
                      (shape.outputs >= kManyOutputs || size > most) &&
                      size * shape.width <= most * most;
  request.diagonal = request.levels.count == 0 && !request.by_output && size > most;
  return request;
}

std::vector<double> SmoothProblem::weights(const Vector& multipliers) const {
  const Plan& plan = context.plan;
  std::vector<double> weights(plan.means.size(), 0.0);
  if (scope.objective) plan.add_weights(*scope.objective, 1 / unit_, weights.data());
  for (int i = 0; i < in_scope.size(); ++i) {
    plan.add_weights(plan.inequalities[i].form,
                     in_scope[i] * multipliers[i] / plan.inequalities[i].unit, weights.data());
  }
  return weights;
}

Linearization SmoothProblem::at(const Vector& x, const Vector* step, Request request,
                                const Vector& multipliers) const {
  const Plan& plan = context.plan;
  const std::vector<double> weights = this->weights(multipliers);
  Linearization t;
  t.x = step ? x + *step : x;
  const bool sees_step = step && plan.kinked();
  request.point = sees_step ? x.data() : t.x.data();
  request.step = sees_step ? step->data() : nullptr;
  request.weights = weights.data();
  request.every = scope.every;
  request.rough = well_ridged_ && multipliers.lpNorm<1>() < kMostRoughWeight;
  t.sums = context.rows.sums(request);

  t.gradient = ridge.cwiseProduct(t.x);
  if (scope.objective) {
    t.f = plan.value(*scope.objective, context.values(t.sums.smooth, t.x.data())) / unit_ +
          t.gradient.dot(t.x) / 2;
    add_gradient(*scope.objective, 1 / unit_, t.sums, t.gradient.data());
  }
  t.c = inequalities(t.sums.smooth, t.x);
  t.jacobian = Jacobian(in_scope.size(), x.size(), request.by_levels ? request.levels : Levels{});
  Vector row(x.size());
  for (int i = 0; i < in_scope.size(); ++i) {
    if (!in_scope[i] || add_narrow_row(i, t.sums, t.jacobian)) continue;
    add_gradient(plan.inequalities[i].form, 1 / plan.inequalities[i].unit, t.sums,
                 row.setZero().data());
    t.jacobian.set_row(i, row);
  }
  return t;
}

}  // namespace dualfit::detail
