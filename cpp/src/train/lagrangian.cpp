#include "train/lagrangian.hpp"

#include <cmath>

#include "base/text.hpp"
#include "evaluate/local_evaluator.hpp"

namespace dualfit::detail {
namespace {

constexpr std::size_t kBatchRows = 512;

std::vector<double> gather(const Setup& setup, const std::vector<double>& stored) {
  std::vector<double> theta;
  for (const Parameter& parameter : setup.trainable->parameters())
    theta.push_back(stored[parameter.place]);
  return theta;
}

void require_smooth(const Plan& plan) {
  if (!plan.has(LossType::rate) && plan.auxiliaries.empty() && plan.objective.maxima.empty())
    return;
  fail("The Lagrangian takes plain means of losses only: no rates, gaps or CVaR.");
}

/// The means' sums, and the gradient of `weights` times them, at stored parameters.
std::vector<double> head_pass(LocalEvaluator& rows, const std::vector<double>& point,
                              const std::vector<double>& weights, std::vector<double>& gradient) {
  Request request;
  request.point = point.data();
  request.order = Order::slope;
  request.smoothing = {1e-100, 1e-100};
  Sums sums = rows.sums(request);
  for (std::size_t i = 0; i < sums.gradients.size(); ++i) {
    gradient[i % point.size()] += weights[i / point.size()] * sums.gradients[i];
  }
  return sums.exact;
}

std::vector<double> batch_pass(Team& team, const Setup& setup, LocalEvaluator& rows,
                               const std::vector<double>& point, const std::vector<double>& weights,
                               std::vector<double>& gradient) {
  const BatchGradient add_gradient = setup.trainable->batch_gradient();
  Round round;
  round.weights = weights.data();
  round.smoothing = {1e-100, 1e-100};
  std::vector<Buffer<BatchSums>> seen(kBatchRows / kChunkRows,
                                      Buffer<BatchSums>(weights.size(), BatchSums{}));
  const double scale = 1;
  const RowOrder order(rows.count(), 0);
  for (std::size_t first = 0; first < rows.count(); first += kBatchRows) {
    add_gradient(team, point.data(),
                 {order, first, static_cast<int>(std::min(kBatchRows, rows.count() - first))},
                 rows.score_gradient(round, scale, seen), gradient.data());
  }
  std::vector<double> sums(weights.size(), 0.0);
  for (const Buffer<BatchSums>& chunk : seen) {
    for (std::size_t m = 0; m < sums.size(); ++m) sums[m] += chunk[m].exact;
  }
  return sums;
}

}  // namespace

std::vector<double> initial_theta(const Setup& setup) {
  return gather(setup, setup.trainable->initial());
}

std::vector<double> theta_of(const Setup& setup, const Snapshot& model) {
  return gather(setup, setup.trainable->stored(model));
}

Plan relax(const Plan& plan, const std::vector<double>& multipliers) {
  require_smooth(plan);
  if (multipliers.size() != plan.entries.size()) {
    fail("There are ", plan.entries.size(),
         " constraints, so that many multipliers are needed; got ", multipliers.size(), ".");
  }
  Plan relaxed = plan;
  for (std::size_t e = 0; e < multipliers.size(); ++e) {
    const Entry& entry = plan.entries[e];
    if (!entry.value.maxima.empty() || entry.kind != Entry::Kind::plain || plan.every(entry) >= 0)
      fail(entry.line.name, " is no plain mean, so the Lagrangian cannot take it.");
    if (!std::isfinite(multipliers[e]) ||
        (multipliers[e] < 0 && entry.line.relation != Relation::equal)) {
      fail("The multiplier of ", entry.line.name, " must be finite and not negative, got ",
           multipliers[e], ".");
    }
    relaxed.objective.add(entry.value, entry.sign() * multipliers[e]);
    relaxed.objective.form.constant -= entry.sign() * multipliers[e] * entry.line.limit;
  }
  relaxed.entries.clear();
  lower(relaxed);
  return relaxed;
}

Lagrangian lagrangian(const Setup& setup, const std::vector<double>& theta,
                      const std::vector<double>& multipliers, const Resources& resources) {
  if (!setup.sample.peers().alone()) fail("lagrangian needs all the rows in one process.");
  const Plan plan = relax(setup.planned->plan, multipliers);
  const std::vector<Parameter> places = setup.trainable->parameters();
  if (theta.size() != places.size())
    fail("theta must have ", places.size(), " entries, got ", theta.size(), ".");
  std::vector<double> point(setup.trainable->initial().size(), 0.0);
  for (std::size_t i = 0; i < theta.size(); ++i) {
    if (!std::isfinite(theta[i]))
      fail("theta has ", theta[i], " at index ", i, ". It must be finite.");
    point[places[i].place] = theta[i];
  }
  std::vector<double> weights(plan.means.size(), 0.0), gradient(point.size(), 0.0), sums;
  plan.add_weights(plan.goal, 1, weights.data());
  Team::open(resources, setup.work(), [&](Team& team) {
    const FeatureRows first(*setup.design, setup.planned->views,
                            setup.trainable->learner(1)->snapshot().features);
    LocalEvaluator rows(team, plan, setup.planned->partition,
                        setup.fixed() ? *setup.fixed() : first, setup.outputs());
    sums = setup.fixed() ? head_pass(rows, point, weights, gradient)
                         : batch_pass(team, setup, rows, point, weights, gradient);
  });
  Lagrangian out{plan.value(plan.goal, {sums.data(), nullptr}), gather(setup, gradient)};
  for (std::size_t i = 0; i < theta.size(); ++i) {
    out.value += places[i].l2 / 2 * theta[i] * theta[i];
    out.gradient[i] += places[i].l2 * theta[i];
  }
  return out;
}

}  // namespace dualfit::detail
