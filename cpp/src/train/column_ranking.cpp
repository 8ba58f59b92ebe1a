#include "train/column_ranking.hpp"

#include "base/ranges.hpp"
#include "evaluate/block_losses.hpp"
#include "evaluate/gram.hpp"
#include "model/record.hpp"

namespace dualfit::detail {
namespace {

constexpr int kMostDense = 1500;    // weights; past this, only the curvature's diagonal is taken
constexpr double kWideKink = 0.05;  // a sharp one has its curvature in a few rows
constexpr std::size_t kBlocksPerTask = 32;

/// Of each mean's sum in the Lagrangian.
std::vector<double> weights_of(const Plan& plan, const NarrowFit* fit) {
  std::vector<double> weights(plan.means.size(), 0.0);
  plan.add_weights(!fit && plan.guide ? *plan.guide : plan.goal, 1, weights.data());
  for (std::size_t i = 0; fit && i < plan.inequalities.size(); ++i) {
    const Inequality& one = plan.inequalities[i];
    plan.add_weights(one.form, fit->outcome.iterate.multipliers[i] * plan.unit / one.unit,
                     weights.data());
  }
  return weights;
}

struct Workspace {
  FeatureWorkspace features;
  std::optional<BlockLosses> losses;
  Gram gram;
  Buffer<double> scores, slopes, curvature;
};

}  // namespace

ColumnRanking::ColumnRanking(const Setup& whole, const Resources& resources)
    : whole_(whole),
      resources_(resources),
      features_(*whole.fixed()),
      shape_{whole.outputs(), features_.width(), 0},
      diagonal_(shape_.size() > kMostDense) {
  const Layout& layout = features_.layout();
  const std::vector<int> owners = features_.features()->owners(*whole.encoding);
  quadratic_.groups.resize(whole.encoding->columns.size());
  for (int k = 0; k < shape_.outputs; ++k) {
    const auto add = [&](std::vector<int>& group, int position) {
      group.push_back(count_of(places_)), places_.push_back(k * shape_.width + position);
    };
    if (whole.family->intercept()) add(quadratic_.always, layout.constant);
    for (std::size_t f = 0; f < owners.size(); ++f) {
      if (owners[f] >= 0) add(quadratic_.groups[owners[f]], layout.positions[f]);
    }
  }
}

/// The gradient in the heads, and then the curvature in theta.
std::vector<double> ColumnRanking::sum_rows(const NarrowFit* fit, bool curvature) const {
  const Sample& sample = whole_.sample;
  const Plan& plan = whole_.planned->plan;
  const Membership membership(plan, whole_.planned->partition.cells.rows.size());
  const std::vector<double> weights = weights_of(plan, fit), initial = whole_.trainable->initial();
  const std::vector<double> zeros(plan.auxiliaries.size(), 0.0);
  std::optional<Predictor> model;
  if (fit)
    (model = ModelAccess::predictor(fit->setup->model(fit->outcome.model)))->clip = clip_of({});
  const Smoothing smoothing{kWideKink, kWideKink,
                            fit && fit->outcome.width > 0 ? fit->outcome.width : Smoothing{}.width};
  const int outputs = shape_.outputs, width = features_.head_width(), views = features_.views();
  const std::size_t size = shape_.size();
  std::vector<double> all(outputs * width + (!curvature ? 0 : diagonal_ ? size : size * size), 0.0);
  Request request;
  request.diagonal = diagonal_;

  const auto add_block = [&](RowList rows, Workspace& own, double* sums) {
    const int n = rows.count, run = n * outputs;
    own.scores.resize(views * run), own.slopes.assign(views * run, 0.0);
    own.curvature.assign(run * outputs, 0.0);
    for (int v = 0; model && v < views; ++v)
      model->score(*fit->setup->design, rows, v > 0 ? &fit->setup->planned->views[v - 1] : nullptr,
                   own.features, &own.scores[v * run]);
    for (int i = 0; model && has_log_link(model->task) && i < views * run; ++i)
      own.scores[i] = std::log(own.scores[i]);
    for (int i = 0; !model && i < views * run; ++i)
      own.scores[i] = initial[i / n % outputs * shape_.width + features_.layout().constant];
    BlockLosses& losses = own.losses
                              ? *own.losses
                              : own.losses.emplace(sample, whole_.planned->partition, membership);
    losses.start(rows, outputs, smoothing, curvature ? Order::curvature : Order::slope);
    const BlockScores at{own.scores.data(), nullptr, nullptr,
                         fit ? fit->outcome.values().auxiliaries : zeros.data()};
    for (int l = 0; l < count_of(plan.losses); ++l) {
      const Loss& loss = plan.losses[l];
      if (!losses.evaluate(l, loss, at)) continue;
      const double* weight = losses.row_weights(weights.data());
      const auto add = [=](const Buffer<double>& from, int count, double* to) {
        const double* values = from.data();
        for (int i = 0; i < count; ++i) to[i] += weight[i % n] * values[i];
      };
      add(losses.loss.slope, run, &own.slopes[loss.view * run]);
      if (loss.is(LossType::two_views))
        add(losses.loss.other_slope, run, &own.slopes[loss.other_view * run]);
      else if (curvature && (outputs == 1 || loss.convex()))
        add(losses.loss.curvature, run * outputs, own.curvature.data());
    }
    for (int v = 0; v < views; ++v) {
      const simd::Rows<double> x = features_.read(rows, v, own.features);
      for (int k = 0; k < outputs; ++k)
        simd::kernels().scatter(x, n, nullptr, nullptr, &own.slopes[v * run + k * n],
                                sums + k * width, 0);
      if (v > 0 || !curvature) continue;
      for (int r = 0; outputs == 1 && r < n; ++r) own.curvature[r] = std::abs(own.curvature[r]);
      own.gram.start(shape_, features_, request, sums + outputs * width);
      own.gram.add(x, own.curvature.data(), 0);
    }
  };
  Team::open(resources_, whole_.work(), [&](Team& team) {
    PerWorker<Workspace> workspaces(team);
    sum_blocks(team, divide_up(sample.size(), kBlockRows), kBlocksPerTask, all.size(), all.data(),
               [&](std::size_t b, int worker, double* sums) {
                 add_block(block_of(b, sample.size()), workspaces[worker], sums);
               });
  });
  sample.peers().sum(all);
  return all;
}

void ColumnRanking::look_from(const NarrowFit* fit, bool curvature) {
  const std::vector<double> sums = sum_rows(fit, curvature);
  const Buffer<double> in_heads(sums.begin(),
                                sums.begin() + shape_.outputs * features_.head_width());
  Buffer<double> gradient(shape_.size(), 0.0);
  features_.pull_back(in_heads.data(), shape_.outputs, 1, 0, gradient.data(), 0);
  quadratic_.gradient.clear();
  for (const int place : places_) quadratic_.gradient.push_back(gradient[place]);
  if (!curvature) return;

  std::vector<double> lower(sums.begin() + in_heads.size(), sums.end());
  if (!diagonal_) Gram::mirror(shape_, lower.data());
  const std::vector<double> l2 = whole_.trainable->head_l2(features_.layout());
  const std::size_t size = shape_.size();
  quadratic_.curvature.clear();
  for (const int a : places_) {
    const int position = a % shape_.width;
    lower[diagonal_ ? a : a * size + a] +=
        position == features_.layout().constant ? 0 : l2[position];
    if (diagonal_) quadratic_.curvature.push_back(lower[a]);
    for (std::size_t j = 0; !diagonal_ && j < places_.size(); ++j)
      quadratic_.curvature.push_back(
          lower[std::max(a, places_[j]) * size + std::min(a, places_[j])]);
  }
}

std::vector<double> ColumnRanking::gains(const std::vector<int>& chosen) const {
  std::vector<double> all;
  Team::open(resources_, 0, [&](Team& team) { all = quadratic_.gains(team, chosen); });
  return all;
}

std::vector<int> ColumnRanking::survivors(int count) const {
  std::vector<int> left;
  Team::open(resources_, 0, [&](Team& team) { left = quadratic_.survivors(team, count); });
  return left;
}

}  // namespace dualfit::detail
