#include "solve/prover.hpp"

#include <cmath>

#include "solve/tuning.hpp"

namespace dualfit::detail {
namespace {

using namespace tuning::proof;

constexpr double kFewRoundings = 0x1p-51;

}  // namespace

Prover::Prover(const SmoothProblem& problem) : problem_(problem), plan_(problem.context.plan) {
  const Shape shape = problem.context.rows.shape();
  const Geometry& geometry = problem.context.geometry;
  Coordinates& c = coordinates_ = {problem.ridge, problem.metric.cwiseSqrt(),
                                   Vector::Zero(shape.size()), shape.weights()};
  from_sums_ =
      !geometry.reach.empty() && plan_.convex() && !plan_.kinked() && problem.scope.every == 1;
  for (int i = 0; i < shape.size(); ++i) {
    if (c.typical[i] == 0) continue;
    c.shifts[i] = i >= shape.weights() || i % shape.width == geometry.intercept;
    from_sums_ &= c.shifts[i] || c.ridge[i] > 0;
  }
}

template <class Visit>
void Prover::each_form(const Vector& multipliers, const Visit& visit) const {
  if (problem_.scope.objective) visit(*problem_.scope.objective, 1 / problem_.unit());
  for (int i = 0; i < multipliers.size(); ++i) {
    if (multipliers[i] != 0)
      visit(plan_.inequalities[i].form, multipliers[i] / plan_.inequalities[i].unit);
  }
}

Minorant Prover::with_force(Minorant m) const {
  if (force_.normal.size() == 0) return m;
  m.slope += force_.normal;
  m.error += kFewRoundings * force_.size;
  m.constant -= (1 + kFewRoundings) * force_.bound;
  return m;
}

void Prover::remember(const Linearization& at) {
  if (!from_sums_) return;
  const Sums kept{{}, at.sums.smooth, {}, {}, at.sums.roundoff, at.sums.steepness};
  earlier_.push_back({at.x, kept, at.f, at.c, at.gradient, at.jacobian});
  const double bytes =
      8.0 * static_cast<double>(earlier_.size() * (at.jacobian.numbers() + 2 * at.x.size()));
  if (earlier_.size() > kMostTangents || bytes > kTangentBytes) earlier_.pop_front();
}

Minorant Prover::from_sums(const Linearization& at, const Vector& multipliers) const {
  const int weights = coordinates_.weights;
  const Vector pull = problem_.ridge.cwiseProduct(at.x);
  Minorant m{0, at.lagrangian_gradient(multipliers) - pull, kFewRoundings * pull.cwiseAbs(),
             Vector::Zero(at.x.size()), multipliers};
  double values = 0, slopes = 0;  // bounds on the sums of their terms' sizes
  each_form(multipliers, [&](const Form& form, double factor) {
    values += std::abs(factor * form.constant);
    for (const Term& term : form.means) {
      const double size = std::abs(factor * term.weight) / plan_.means[term.index].weight;
      values += size * std::abs(at.sums.smooth[term.index]);
      slopes += size * std::sqrt(at.sums.steepness[term.index]);
    }
    for (const Term& term : form.auxiliaries)
      m.error[weights + term.index] += kFewRoundings * std::abs(factor * term.weight);
  });
  const double roundoff =
      at.sums.roundoff + kFewRoundings * static_cast<double>(multipliers.size());
  const std::vector<double>& reach = problem_.context.geometry.reach;
  for (int i = 0; i < weights; ++i) m.error[i] += roundoff * slopes * reach[i % reach.size()];
  m.constant = at.f + multipliers.dot(at.c) - (m.slope + pull / 2).dot(at.x) - roundoff * values -
               m.error.dot(at.x.cwiseAbs());
  return with_force(std::move(m));
}

std::optional<Proof> Prover::at_once(const Linearization& latest, const Vector& multipliers) const {
  if (!from_sums_) return {};
  std::deque<Minorant> all;
  for (const Linearization& at : earlier_) all.push_back(from_sums(at, multipliers));
  all.push_back(from_sums(latest, multipliers));
  return check(problem_.context.team, coordinates_, all, latest.x);
}

double Prover::shortfall(const Vector& slope) const {
  const Vector all = force_.normal.size() > 0 ? slope + force_.normal : slope;
  const auto ridge = coordinates_.ridge.array();
  return (ridge > 0).select(all.array().square() / (2 * ridge), 0).sum();
}

Minorant Prover::from_pass(const Vector& x, const std::vector<std::vector<double>>& steps,
                           const Smoothing& smoothing, const Vector& multipliers) const {
  std::vector<double> weights(plan_.means.size(), 0.0), sizes = weights;
  Minorant m{0, Vector::Zero(x.size()), Vector::Zero(x.size()), {}, multipliers};
  each_form(multipliers, [&](const Form& form, double factor) {
    m.constant += factor * form.constant - kFewRoundings * std::abs(factor * form.constant);
    plan_.add_weights(form, factor, weights.data());
    for (const Term& term : form.means)
      sizes[term.index] += std::abs(factor * term.weight) / plan_.means[term.index].weight;
    for (const Term& term : form.auxiliaries) {
      m.slope[coordinates_.weights + term.index] += factor * term.weight;
      m.error[coordinates_.weights + term.index] += kFewRoundings * std::abs(factor * term.weight);
    }
  });
  const Tangent tangent =
      problem_.context.rows.tangent({x.data(), steps, smoothing, weights.data(), sizes.data()});
  m.constant += tangent.constant;
  m.slope += to_vector(tangent.slope);
  m.negligible = kNegligible * to_vector(tangent.leverage);
  return with_force(std::move(m));
}

// The lines' slopes follow the step, so Newton's corrections cancel what is left of their sum.
std::optional<Proof> Prover::with_care(const Vector& x, Correction total,
                                       const Smoothing& smoothing, const Corrector& correct,
                                       double enough) const {
  std::vector<std::vector<double>> steps = {to_list(total.step)};
  std::deque<Minorant> tried;
  std::optional<Proof> best;
  double least = kInfinity;
  // A sharp kink magnifies rounding, which only a mixture of several tries cancels.
  const int most_misses = plan_.kinked() ? kMostKinkedMisses : kMostMisses;
  for (int misses = 0; tried.size() < kMostRefinements;) {
    const Minorant& m = tried.emplace_back(from_pass(x, steps, smoothing, total.multipliers));
    if (!std::isfinite(m.constant) || !m.slope.allFinite()) break;
    const Vector at = x + total.step;
    const std::optional<Proof> proof = check(problem_.context.team, coordinates_, tried, at);
    if (proof && best && proof->bound <= best->bound + kNoRise) ++misses;
    if (proof && (!best || proof->bound > best->bound)) best = proof;
    if (best && best->bound >= enough) break;
    const Correction more = correct(m.slope + problem_.ridge.cwiseProduct(at), total);
    if (!(more.decrement < kShrinking * least) && ++misses > most_misses) break;
    least = std::min(least, more.decrement);
    steps.push_back(to_list(more.step));
    total.step += more.step, total.multipliers += more.multipliers;
    for (int i = 0; i < total.multipliers.size(); ++i) {
      if (!plan_.inequalities[i].equality)
        total.multipliers[i] = std::max(total.multipliers[i], 0.0);
    }
  }
  return best;
}

}  // namespace dualfit::detail
