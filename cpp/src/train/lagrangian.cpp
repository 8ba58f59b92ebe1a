#include "train/lagrangian.hpp"

#include <cmath>

#include "base/text.hpp"
#include "evaluate/local_evaluator.hpp"

namespace dualfit::detail {
namespace {

using Parameter = NetworkShape::Parameter;

constexpr std::size_t kBatchRows = 512;

std::vector<Parameter> parameters(const Setup& setup) {
  if (setup.network) return setup.network->parameters(setup.intercept());
  const Layout& layout = setup.fixed->features()->layout();
  std::vector<Parameter> all;
  for (std::size_t first = 0; first < static_cast<std::size_t>(setup.outputs()) * layout.width;
       first += layout.width) {
    for (int position : layout.positions) all.push_back({first + position, true});
    if (setup.intercept()) all.push_back({first + layout.constant, false});
  }
  return all;
}

template <class Stored>
std::vector<double> gather(const Setup& setup, const Stored& stored) {
  std::vector<double> theta;
  for (const Parameter& parameter : parameters(setup))
    theta.push_back(static_cast<double>(stored[parameter.place]));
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

std::vector<double> network_pass(Team& team, const Setup& setup, LocalEvaluator& rows,
                                 const std::vector<double>& point,
                                 const std::vector<double>& weights,
                                 std::vector<double>& gradient) {
  Backprop<double> backprop(*setup.network, *setup.design, setup.planned->views,
                            setup.output_scale());
  Round round;
  round.weights = weights.data();
  round.smoothing = {1e-100, 1e-100};
  std::vector<Buffer<BatchSums>> seen(kBatchRows / kChunkRows,
                                      Buffer<BatchSums>(weights.size(), BatchSums{}));
  const double scale = 1;
  const Shuffle order(rows.count(), 0);
  for (std::size_t first = 0; first < rows.count(); first += kBatchRows) {
    backprop.run(team, point.data(),
                 {order, first, static_cast<int>(std::min(kBatchRows, rows.count() - first))},
                 rows.score_gradient(round, scale, seen),
                 [&](int, std::size_t place, std::size_t count, bool, double* part) {
                   for (std::size_t i = 0; i < count; ++i)
                     gradient[place + i] += std::exchange(part[i], 0);
                 });
  }
  std::vector<double> sums(weights.size(), 0.0);
  for (const Buffer<BatchSums>& chunk : seen) {
    for (std::size_t m = 0; m < sums.size(); ++m) sums[m] += chunk[m].exact;
  }
  return sums;
}

}  // namespace

std::vector<double> initial_theta(const Setup& setup) {
  return setup.network ? gather(setup, setup.network_weights())
                       : gather(setup, setup.constant_heads());
}

std::vector<double> theta_of(const Setup& setup, const Snapshot& model) {
  if (!setup.network) return gather(setup, model.theta);
  const auto& features = static_cast<const NetworkFeatures&>(*model.features);
  const Layout& layout = features.layout();
  const OutputScale output = setup.output_scale();
  std::vector<double> stored(features.weights().begin(), features.weights().end());
  for (int k = 0; k < setup.outputs(); ++k) {
    const double* head = &model.theta[k * layout.width];
    for (int unit = 0; unit < layout.constant; ++unit)
      stored[setup.network->head_weight_at(k, unit)] = head[unit] / output.scale;
    stored[setup.network->intercepts_at() + k] =
        (head[layout.constant] - output.center) / output.scale;
  }
  return gather(setup, stored);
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
    if (!entry.value.maxima.empty())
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
  const std::vector<Parameter> places = parameters(setup);
  if (theta.size() != places.size())
    fail("theta must have ", places.size(), " entries, got ", theta.size(), ".");
  std::vector<double> point(setup.network ? setup.network->size() : setup.constant_heads().size(),
                            0.0);
  for (std::size_t i = 0; i < theta.size(); ++i) {
    if (!std::isfinite(theta[i]))
      fail("theta has ", theta[i], " at index ", i, ". It must be finite.");
    point[places[i].place] = theta[i];
  }
  std::vector<double> weights(plan.means.size(), 0.0), gradient(point.size(), 0.0), sums;
  plan.add_weights(plan.goal, 1, weights.data());
  Team::open(resources, setup.work(), [&](Team& team) {
    const FeatureRows inputs(*setup.design, setup.planned->views,
                             std::make_shared<LinearFeatures>(*setup.encoding));
    LocalEvaluator rows(team, plan, setup.planned->partition, setup.fixed ? *setup.fixed : inputs,
                        setup.outputs());
    sums = setup.network ? network_pass(team, setup, rows, point, weights, gradient)
                         : head_pass(rows, point, weights, gradient);
  });
  Lagrangian out{plan.value(plan.goal, {sums.data(), nullptr}), gather(setup, gradient)};
  for (std::size_t i = 0; i < theta.size(); ++i) {
    if (!places[i].penalised) continue;
    out.value += setup.l2() / 2 * theta[i] * theta[i];
    out.gradient[i] += setup.l2() * theta[i];
  }
  return out;
}

}  // namespace dualfit::detail
