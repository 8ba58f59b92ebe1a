#include "certify/observed.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "certify/overlap.hpp"
#include "model/feature_rows.hpp"
#include "problem/tally.hpp"

namespace dualfit::detail {
namespace {

constexpr std::size_t kBlocksPerTask = 16;
/// For a row's value, weight and place, in their several copies on the way.
constexpr double kBytesGathered = 128;

struct Room {
  FeatureRoom features;
  Buffer<double> scores;
  std::optional<Tally> tally;
};

}  // namespace

double RowValues::upper_quantile(double share) const {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [this](auto a, auto b) { return values[a] > values[b]; });
  double left = share * std::accumulate(weights.begin(), weights.end(), 0.0);
  std::size_t i = 0;
  while (i + 1 < order.size() && (left -= weights[order[i]]) > 0) ++i;
  return values[order[i]];
}

Observed::Observed(Team& team, const Predictor& model, const Design& design, const Plan& plan,
                   const Partition& partition, const std::vector<View>& views,
                   const std::optional<std::pair<double, double>>& clip)
    : sample_(design.sample()),
      plan_(plan),
      partition_(partition),
      losses_(plan.losses.size()),
      sums_(plan.means.size(), 0.0),
      levels_(plan.levels.size(), 0.0),
      hashes_(sample_.size()) {
  double least = kInfinity, most = 0;
  for (std::size_t i = 0; i < sample_.size(); ++i)
    least = std::min(least, sample_.weight(i)), most = std::max(most, sample_.weight(i));
  for (const auto& [their_least, their_most] : sample_.peers().gather(least, most))
    least = std::min(least, their_least), most = std::max(most, their_most);
  weighted_ = least != most;
  std::vector<Loss> whole = plan.losses;
  for (std::size_t l = 0; l < whole.size(); ++l) {
    whole[l].level = -1;
    losses_[l].resize(sample_.size());
  }
  const Membership membership(plan, partition.cells.rows.size());
  const RowHasher hasher(design.encoding().layout);
  const bool linear = std::holds_alternative<Linear>(model.architecture);

  const auto score = [&](RowList rows, Room& room) {
    const std::size_t run = static_cast<std::size_t>(rows.count) * model.outputs();
    room.scores.resize((views.size() + 1) * run);
    const simd::Rows<double> encoded = design.read(rows, nullptr, room.features.reader);
    hasher.hash(encoded, sample_, rows, &hashes_[rows.first]);
    for (std::size_t v = 0; v <= views.size(); ++v) {
      const View* view = v > 0 ? &views[v - 1] : nullptr;
      score_rows(
          linear && !view ? encoded : model.features->compute(design, rows, view, room.features),
          model.heads.data(), model.features->layout().width, model.outputs(),
          &room.scores[v * run]);
    }
    for (std::size_t i = 0; i < room.scores.size(); ++i) {
      double& value = room.scores[i];
      if (!std::isfinite(value)) refuse_overflow(sample_.row(rows.first + i % rows.count));
      if (clip) value = std::clamp(value, clip->first, clip->second);
    }
  };
  const auto add_block = [&](RowList rows, Room& room, double* sums) {
    score(rows, room);
    Tally& tally = room.tally ? *room.tally : room.tally.emplace(sample_, partition, membership);
    tally.start(rows, model.outputs(), {}, Order::value);
    for (int l = 0; l < count_of(whole); ++l) {
      if (!tally.evaluate(l, whole[l], {room.scores.data()})) continue;
      const double* truth = tally.loss.true_values();
      std::copy_n(truth, rows.count, &losses_[l][rows.first]);
      for (int i = 0; i < tally.pairs; ++i)
        sums[tally.mean[i]] += tally.weight[tally.row[i]] * truth[tally.row[i]];
    }
  };

  const std::size_t blocks = divide_up(sample_.size(), kBlockRows);
  PerWorker<Room> rooms(team);
  team.sum(divide_up(blocks, kBlocksPerTask), sums_.size(), sums_.data(),
           [&](std::size_t task, int worker, double* sums) {
             const std::size_t end = std::min(blocks, (task + 1) * kBlocksPerTask);
             for (std::size_t b = task * kBlocksPerTask; b < end; ++b) {
               team.poll(worker);
               add_block(block_of(b, sample_.size()), rooms[worker], sums);
             }
           });
  sample_.peers().sum(sums_);
  hashes_.resize(sample_.labeled());

  for (std::size_t l = 0; l < levels_.size(); ++l) {
    const Level& level = plan.levels[l];
    if (level.tail < 0 || std::isnan(sums_[level.tail])) continue;
    const RowValues tail = rows({{level.tail, 1}});
    levels_[l] = tail.upper_quantile(level.share);
    sums_[level.tail] = 0;
    for (std::size_t i = 0; i < tail.values.size(); ++i)
      sums_[level.tail] += tail.weights[i] * std::max(tail.values[i] - levels_[l], 0.0);
  }
}

RowValues Observed::rows(const std::vector<Term>& means) const {
  if (sample_.peers().alone()) return own_rows(means);
  const std::size_t count = plan_.means[means[0].index].rows;
  if (const double needed = kBytesGathered * static_cast<double>(count); needed > memory_limit()) {
    fail("A bound on a loss or on weighted rows reads all ", count, " rows' values in one order, ",
         "which needs about ", bytes_text(needed), " in each process. Use a sample of the rows.");
  }
  std::vector<std::size_t> own_places;
  const RowValues own = own_rows(means, &own_places);
  std::vector<std::tuple<std::size_t, double, double>> all;
  for (const auto& [places, values, weights] :
       sample_.peers().gather(own_places, own.values, own.weights)) {
    for (std::size_t i = 0; i < places.size(); ++i)
      all.emplace_back(places[i], values[i], weights[i]);
  }
  std::sort(all.begin(), all.end());
  RowValues found;
  for (const auto& [place, value, weight] : all)
    found.values.push_back(value), found.weights.push_back(weight);
  return found;
}

RowValues Observed::own_rows(const std::vector<Term>& means,
                             std::vector<std::size_t>* places) const {
  const Mean& first = plan_.means[means[0].index];
  std::vector<char> member(partition_.cells.rows.size(), 0);
  for (int cell : first.cells) member[cell] = 1;
  RowValues found;
  const std::size_t most = std::min(first.rows, sample_.size());
  found.values.reserve(most), found.weights.reserve(most);
  for (std::size_t i = 0; i < sample_.size(); ++i) {
    if (!member[partition_.cell_of[i]]) continue;
    double value = 0;
    for (const Term& term : means) value += term.weight * losses_[plan_.means[term.index].loss][i];
    found.values.push_back(value);
    found.weights.push_back(sample_.weight(i));
    if (places) places->push_back(sample_.all().place_of(i));
  }
  return found;
}

}  // namespace dualfit::detail
