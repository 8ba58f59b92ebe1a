#include "train/scores/score_table.hpp"

#include <cmath>

#include "base/decision.hpp"
#include "base/ranges.hpp"

namespace dualfit::detail {
namespace {

constexpr std::size_t kBlocksPerTask = 32;
constexpr double kDecisive = 1e300;

bool is_plain(const Loss& loss) {
  return loss.is(LossType::rate) && !loss.is(LossType::two_views) && loss.auxiliary < 0;
}

}  // namespace

bool is_plain_rate(const Plan& plan, int mean) {
  return is_plain(plan.losses[plan.means[mean].loss]);
}

ScoreTable::ScoreTable(const Setup& setup)
    : setup_(setup),
      plan_(setup.planned->plan),
      outputs_(setup.outputs()),
      membership_(plan_, setup.planned->partition.cells.rows.size()),
      scores_(setup.sample.size() * outputs_, 0.0) {}

ScoreTable::ScoreTable(Team& team, const Setup& setup, const Snapshot& model) : ScoreTable(setup) {
  const FeatureRows own(*setup.design, setup.planned->views, model.features);
  const FeatureRows& features = setup.fixed() ? *setup.fixed() : own;
  const std::vector<double> heads = features.heads(model.theta.data(), outputs_);
  const std::size_t rows = setup.sample.size();
  PerWorker<FeatureWorkspace> workspaces(team);
  each_block(team, divide_up(rows, kBlockRows), kBlocksPerTask, [&](std::size_t b, int worker) {
    const RowList block = block_of(b, rows);
    features.score(block, 0, workspaces[worker],
                   {heads.data(), features.head_width(), outputs_, of(block)});
  });
}

void ScoreTable::each(Team& team, const std::function<void(RowList, int)>& visit) const {
  const std::size_t rows = setup_.sample.size();
  each_block(team, divide_up(rows, kBlockRows), kBlocksPerTask / 8,
             [&](std::size_t b, int worker) { visit(block_of(b, rows), worker); });
}

std::vector<double> ScoreTable::sum(
    Team& team, std::size_t length,
    const std::function<void(RowList, BlockLosses&, double*)>& add) const {
  const Sample& sample = setup_.sample;
  std::vector<double> sums(length, 0.0);
  PerWorker<std::optional<BlockLosses>> losses(team);
  sum_blocks(team, divide_up(sample.size(), kBlockRows),
             std::max(kBlocksPerTask, length / kBlockRows), length, sums.data(),
             [&](std::size_t b, int worker, double* partial) {
               if (!losses[worker])
                 losses[worker].emplace(sample, setup_.planned->partition, membership_);
               add(block_of(b, sample.size()), *losses[worker], partial);
             });
  sample.peers().sum(sums);
  return sums;
}

// A row changes its decision once, at one step. The table takes those changes, and then adds them
// up.
Sweep ScoreTable::sweep(Team& team, int output, double low, double high) const {
  const Sample& sample = setup_.sample;
  const std::size_t means = plan_.means.size(), length = means + 1;
  const auto add = [&](RowList rows, BlockLosses& losses, double* table) {
    std::vector<double> scores(of(rows), of(rows) + rows.count * outputs_);
    double* own = &scores[output * rows.count];
    std::fill_n(own, rows.count, -kDecisive);
    double* changes[kBlockRows];
    for (int r = 0; r < rows.count; ++r) {
      const int rival = decide(&scores[r], outputs_, rows.count),
                chosen = outputs_ == 1 ? 1 : output;
      const double behind =
          (outputs_ == 1 ? 0 : scores[rival * rows.count + r]) - of(rows)[output * rows.count + r];
      const double step =
          std::clamp((behind - low) / (high - low) * Sweep::kSteps + 1, 0.0, Sweep::kSteps + 1.0);
      changes[r] = table + static_cast<std::size_t>(step) * length;
      const double weight = rows[r] < sample.labeled() ? sample.weight(rows[r]) : 0,
                   truth = sample.target(rows[r]);
      table[means] += weight * (truth == rival);
      changes[r][means] += weight * ((truth == chosen) - (truth == rival));
    }
    losses.start(rows, outputs_, {}, Order::value);
    for (int l = 0; l < count_of(plan_.losses); ++l) {
      std::fill_n(own, rows.count, -kDecisive);
      if (!is_plain(plan_.losses[l]) || !losses.evaluate(l, plan_.losses[l], {scores.data()}))
        continue;
      double before[kBlockRows];
      std::copy_n(losses.loss.true_values(), rows.count, before);
      std::fill_n(own, rows.count, kDecisive);
      losses.evaluate(l, plan_.losses[l], {scores.data()});
      const double* after = losses.loss.true_values();
      losses.add_up([&](int r) { return losses.weight[r] * before[r]; },
                    [=](int m, double sum) { table[m] += sum; });
      for (int i = 0; i < losses.pairs; ++i) {
        const int r = losses.row[i];
        changes[r][losses.mean[i]] += losses.weight[r] * (after[r] - before[r]);
      }
    }
  };
  Sweep found{low, high, means, sum(team, (Sweep::kSteps + 2) * length, add)};
  for (std::size_t i = length; i < found.table.size(); ++i)
    found.table[i] += found.table[i - length];
  return found;
}

std::vector<double> ScoreTable::rates(Team& team, double width) const {
  return sum(team, plan_.means.size(), [&](RowList rows, BlockLosses& losses, double* sums) {
    Smoothing smoothing;
    smoothing.width = width;
    losses.start(rows, outputs_, smoothing, Order::slope);
    for (int l = 0; l < count_of(plan_.losses); ++l) {
      if (!is_plain(plan_.losses[l]) || !losses.evaluate(l, plan_.losses[l], {of(rows)})) continue;
      losses.add_up([&](int r) { return losses.weight[r] * losses.loss.value[r]; },
                    [=](int mean, double part) { sums[mean] += part; });
    }
  });
}

double ScoreTable::spread(Team& team) const {
  const std::vector<double> powers = sum(team, 3, [this](RowList rows, BlockLosses&, double* sums) {
    for (const double* score = of(rows); score < of(rows) + rows.count; ++score)
      sums[0] += 1, sums[1] += *score, sums[2] += *score * *score;
  });
  return std::sqrt(std::max(powers[2] / powers[0] - std::pow(powers[1] / powers[0], 2), 0.0));
}

double ScoreTable::right(Team& team) const {
  const Sample& sample = setup_.sample;
  return sum(team, 1, [&](RowList rows, BlockLosses&, double* total) {
    for (int r = 0; r < rows.count && rows[r] < sample.labeled(); ++r)
      *total += sample.weight(rows[r]) *
                (decide(of(rows) + r, outputs_, rows.count) == sample.target(rows[r]));
  })[0];
}

}  // namespace dualfit::detail
