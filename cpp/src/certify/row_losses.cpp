#include "certify/row_losses.hpp"

#include <algorithm>
#include <cmath>

#include "base/ranges.hpp"
#include "evaluate/block_losses.hpp"

namespace dualfit::detail {
namespace {

constexpr std::size_t kBlocksPerTask = 16;
/// Where the spared rows weigh exactly their share, the next one sets the value.
constexpr double kJustOver = 1 + 1e-12;

struct Workspace {
  decltype(ScoreSource::read) read;
  Buffer<double> scores;
  std::optional<BlockLosses> block;
};

std::optional<double> common_weight_of(Team& team, const Sample& sample) {
  double first = 0;
  if (const auto position = sample.all().position_of(0)) first = sample.weight(*position);
  sample.peers().sum(&first, 1);
  std::vector<double> others =
      sum_ranges(team, sample.size(), 1, [&](std::size_t begin, std::size_t end, double* sum) {
        std::size_t count = 0;
        for (std::size_t i = begin; i < end; ++i) count += sample.weight(i) != first;
        *sum = static_cast<double>(count);
      });
  sample.peers().sum(others);
  return others[0] > 0 ? std::nullopt : std::optional(first);
}

}  // namespace

RowLosses::RowLosses(Team& team, const ScoreSource& source, const Plan& plan,
                     const Partition& partition, Keep keep)
    : team_(team),
      sample_(source.sample),
      plan_(plan),
      partition_(partition),
      losses_(plan.losses.size()),
      sums_(plan.means.size(), 0.0),
      auxiliaries_(plan.auxiliaries.size(), 0.0),
      common_weight_(keep == Keep::all ? common_weight_of(team, sample_) : std::nullopt) {
  std::vector<Loss> whole = plan.losses;
  for (std::size_t l = 0; l < whole.size(); ++l) {
    if (keep == Keep::all || whole[l].auxiliary >= 0) losses_[l].resize(sample_.size());
    whole[l].auxiliary = -1, whole[l].log_link = false;  // a source gives predictions
  }
  for (const Mean& mean : plan.means) {
    if (mean.but) losses_[mean.loss].resize(sample_.size());
  }
  const Membership membership(plan, partition.cells.rows.size());
  const auto add_block = [&](RowList rows, Workspace& workspace, double* sums) {
    if (!workspace.read) workspace.read = source.read;
    workspace.scores.resize((plan.views.size() + 1) * rows.count * source.outputs);
    workspace.read(rows, workspace.scores.data());
    BlockLosses& block = workspace.block ? *workspace.block
                                         : workspace.block.emplace(sample_, partition, membership);
    block.start(rows, source.outputs, {}, Order::value);
    for (int l = 0; l < count_of(whole); ++l) {
      if (!block.evaluate(l, whole[l], {workspace.scores.data()})) continue;
      const double* truth = block.loss.true_values();
      if (!losses_[l].empty()) std::copy_n(truth, rows.count, &losses_[l][rows.first]);
      block.add_up([&](int r) { return block.weight[r] * truth[r]; },
                   [sums](int mean, double sum) { sums[mean] += sum; });
    }
  };

  const std::size_t blocks = divide_up(sample_.size(), kBlockRows);
  PerWorker<Workspace> workspaces(team);
  sum_blocks(team, blocks, kBlocksPerTask, sums_.size(), sums_.data(),
             [&](std::size_t b, int worker, double* sums) {
               add_block(block_of(b, sample_.size()), workspaces[worker], sums);
             });
  sample_.peers().sum(sums_);
  settle_tails();
}

void RowLosses::settle_tails() {
  for (int m = 0; m < count_of(sums_); ++m) {
    const Mean& mean = plan_.means[m];
    if (mean.but && !std::isnan(sums_[m]))
      sums_[m] = mean.weight * rows({{m, 1}}).upper_quantile(*mean.but * kJustOver);
  }
  for (std::size_t l = 0; l < auxiliaries_.size(); ++l) {
    const Auxiliary& auxiliary = plan_.auxiliaries[l];
    if (auxiliary.tail < 0 || std::isnan(sums_[auxiliary.tail])) continue;
    const RowValues tail = rows({{auxiliary.tail, 1}});
    auxiliaries_[l] = tail.upper_quantile(auxiliary.share);
    sums_[auxiliary.tail] = tail.sum(1, [&](double value, double weight, auto, double* sum) {
      *sum += weight * std::max(value - auxiliaries_[l], 0.0);
    })[0];
  }
}

RowValues RowLosses::quotient_rows(const Entry& entry) const {
  RowValues hits = rows(entry.parts[0].means);
  const auto parts = std::make_shared<std::vector<double>>(sample_.size(), 0.0);
  const RowValues below = rows(entry.parts[1].means);
  each_range(team_, sample_.size(), [&](std::size_t first, std::size_t end) {
    below.each(first, end, [&](double value, auto, std::size_t i) {
      (*parts)[i] = hits.shares ? value * hits.shares[i] : value;
    });
  });
  hits.chosen = hits.shares = parts->data(), hits.owner = parts;
  return hits;
}

RowValues RowLosses::rows(const std::vector<Term>& means) const {
  RowValues found{team_, sample_, partition_.cell_of.data(), {}, {}};
  found.counts.resize(partition_.cells.rows.size());
  for (int cell : plan_.means[means[0].index].cells) found.counts[cell] = 1;
  for (const Term& term : means)
    found.terms.emplace_back(term.weight, losses_[plan_.means[term.index].loss].data());
  if (const int sharing = plan_.losses[plan_.means[means[0].index].loss].sharing; sharing >= 0)
    found.shares = partition_.sharings[sharing].shares.data(),
    found.units = &partition_.sharings[sharing].units;
  return found;
}

}  // namespace dualfit::detail
