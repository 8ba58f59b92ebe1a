#include "train/scores/calibration.hpp"

#include <cmath>

#include "base/text.hpp"
#include "solve/curvature.hpp"

namespace dualfit::detail {
namespace {

constexpr int kMostSteps = 30;
constexpr double kDone = 1e-9, kDamping = 1e-9;
constexpr double kLeastScale = 1e-3, kMostScale = 100;
// A group is shown if it has this many rows, and is off by this much.
constexpr std::size_t kLeastRows = 50, kMostShown = 5;
constexpr double kOff = 0.02;

/// The log-loss of one block, at the logits scale * score + offset.
const LossOutput& log_loss(const Setup& setup, RowList rows, const double* scores, double scale,
                           const double* offsets, Order order, BlockLosses& room) {
  const int outputs = setup.outputs();
  double targets[kBlockRows];
  room.weight.resize(rows.count), room.loss.moved.resize(rows.count * outputs);
  setup.sample.read(rows, targets, room.weight.data());
  for (int r = 0; r < rows.count; ++r) room.weight[r] *= rows[r] < setup.sample.labeled();
  for (int k = 0; k < outputs; ++k) {
    for (int i = k * rows.count; i < (k + 1) * rows.count; ++i)
      room.loss.moved[i] = scale * scores[i] + offsets[k];
  }
  LossInput in;
  in.count = rows.count, in.outputs = outputs, in.order = order;
  in.scores = room.loss.moved.data(), in.targets = targets;
  Loss loss;
  loss.type = find_loss("log_loss", LossType::classifier);
  loss.evaluate(in, room.loss);
  return room.loss;
}

/// The penalised log-loss in x, which is the offsets and then the scale, padded.
struct Quadratic {
  double value;
  Vector slope;
  Buffer<double> curvature;
};

Quadratic expand(Team& team, const Setup& setup, const ScoreTable& scores, const Vector& x,
                 double penalty) {
  const int outputs = setup.outputs(), n = static_cast<int>(x.size());
  std::vector<double> sums =
      scores.sum(team, n * n + n + 1, [&](RowList rows, BlockLosses& room, double* sum) {
        const double* s = scores.of(rows);
        const LossOutput& out =
            log_loss(setup, rows, s, x[outputs], x.data(), Order::curvature, room);
        const auto total = [&](const auto& term) {
          double all = 0;
          for (int r = 0; r < rows.count; ++r) all += room.weight[r] * term(r);
          return all;
        };
        double *slope = sum + n * n, *by_scale = sum + outputs * n;
        slope[n] += total([&](int r) { return out.value[r]; });
        for (int k = 0; k < outputs; ++k) {
          const double *u = &out.slope[k * rows.count], *own = s + k * rows.count;
          slope[k] += total([=](int r) { return u[r]; });
          slope[outputs] += total([=](int r) { return u[r] * own[r]; });
          for (int l = 0; l < outputs; ++l) {
            const double *h = &out.curvature[(k * outputs + l) * rows.count],
                         *other = s + l * rows.count;
            sum[k * n + l] += total([=](int r) { return h[r]; });
            by_scale[k] += total([=](int r) { return h[r] * other[r]; });
            by_scale[outputs] += total([=](int r) { return h[r] * own[r] * other[r]; });
          }
        }
      });
  for (double& sum : sums) sum /= setup.sample.all_weight();
  Quadratic q{sums.back() + penalty * x[outputs] * x[outputs],
              Eigen::Map<Vector>(&sums[n * n], n),
              {sums.begin(), sums.begin() + n * n}};
  q.slope[outputs] += 2 * penalty * x[outputs];
  q.curvature[outputs * (n + 1)] += 2 * penalty;
  return q;
}

}  // namespace

Snapshot calibrated(Team& team, const Setup& setup, Snapshot model) {
  const ScoreTable scores(team, setup, model);
  const FeatureRows own(*setup.design, setup.planned->views, model.features);
  const FeatureRows& features = setup.fixed() ? *setup.fixed() : own;
  const int outputs = setup.outputs();
  const double penalty =
      setup.geometry(features, 0).l2_term({outputs, features.width(), 0}, model.theta.data());
  // A network stops early on purpose, so its training rows would always ask for bolder scores.
  const double most = setup.fixed() ? kMostScale : 1;
  Vector x = Vector::Zero(round_up(outputs + 1, simd::kPad));
  std::copy(model.offsets.begin(), model.offsets.end(), x.data());
  x[outputs] = 1;
  Quadratic here = expand(team, setup, scores, x, penalty);
  Curvature curvature(team);
  const auto newton = [&](bool hold_scale) -> Vector {
    Vector added = Vector::Constant(x.size(), kDamping);
    if (hold_scale) added[outputs] = 1e100;
    curvature.reset(here.curvature, added);
    return -curvature.unwhiten(curvature.whiten(here.slope.transpose()).row(0));
  };
  double length = 1;
  for (int count = 0; count < kMostSteps; ++count) {
    Vector step = newton(false);
    if (x[outputs] == (step[outputs] > 0 ? most : kLeastScale)) step = newton(true);
    if (!(-step.dot(here.slope) > kDone)) break;
    const double scale = std::clamp(x[outputs] + length * step[outputs], kLeastScale, most);
    const bool cut = scale != x[outputs] + length * step[outputs];
    Vector next = x + (cut ? (scale - x[outputs]) / step[outputs] : length) * step;
    next[outputs] = scale;
    Quadratic there = expand(team, setup, scores, next, penalty);
    const bool helps = there.value <= here.value;
    if (helps) x = next, here = std::move(there);
    length = helps ? 1 : length / 4;
  }
  for (double& weight : model.theta) weight *= x[outputs];
  model.offsets = to_list(x.head(outputs).array() - (outputs > 1 ? x.head(outputs).mean() : 0));
  return model;
}

std::optional<std::string> calibration_by_group(Team& team, const Setup& setup,
                                                const Snapshot& model) {
  const Partition& partition = setup.planned->partition;
  const Cells& cells = partition.cells;
  const Task& task = setup.specification.task;
  if (cells.groupings.empty() || (setup.outputs() > 1 && task.positive < 0)) return {};
  const int positive = task.positive < 0 ? 1 : task.positive;
  const ScoreTable scores(team, setup, model);
  std::vector<double> offsets = model.offsets;
  offsets.resize(setup.outputs(), 0.0);
  // The log-loss's slope is the probability less the label.
  const std::vector<double> excess =
      scores.sum(team, cells.rows.size(), [&](RowList rows, BlockLosses& room, double* sums) {
        const LossOutput& out =
            log_loss(setup, rows, scores.of(rows), 1, offsets.data(), Order::slope, room);
        const double* slope = &out.slope[setup.outputs() > 1 ? positive * rows.count : 0];
        const double sign = setup.outputs() == 1 && positive == 0 ? -1 : 1;
        for (int r = 0; r < rows.count; ++r)
          sums[partition.cell_of[rows[r]]] += sign * room.weight[r] * slope[r];
      });
  struct Group {
    double weight = 0, positives = 0, excess = 0;
    std::size_t rows = 0;
  };
  std::vector<std::pair<double, std::string>> shown;
  const auto rounded = [](double share) { return std::round(1000 * share) / 1000; };
  for (const auto& [column, grouping] : cells.groupings) {
    std::vector<Group> groups(grouping.levels.size());
    for (std::size_t c = 0; c < excess.size(); ++c) {
      if (grouping.codes[c] < 0 || cells.labels[c] < 0) continue;
      Group& group = groups[grouping.codes[c]];
      group.weight += cells.weights[c], group.excess += excess[c], group.rows += cells.rows[c];
      group.positives += cells.labels[c] == positive ? cells.weights[c] : 0;
    }
    for (std::size_t g = 0; g < groups.size(); ++g) {
      if (groups[g].rows < kLeastRows) continue;
      const double rate = groups[g].positives / groups[g].weight,
                   off = groups[g].excess / groups[g].weight;
      shown.emplace_back(-std::abs(off), concat(column, "=", grouping.levels[g], " ",
                                                rounded(rate + off), " (", rounded(rate), ")"));
    }
  }
  std::sort(shown.begin(), shown.end());
  if (shown.empty() || -shown[0].first < kOff) return {};
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < std::min(shown.size(), kMostShown); ++i)
    parts.push_back(shown[i].second);
  return concat(
      "Not every group is calibrated. Mean probability (base rate): ", join(parts, "; "),
      ". Thresholds(by=...) keeps a model's probabilities, and gives each group a cut-off.");
}

}  // namespace dualfit::detail
