#include "evaluate/tangent.hpp"

#include <cmath>

namespace dualfit::detail {
namespace {

constexpr std::size_t kMostParts = 32, kLeastBlocks = 8, kMostNumbers = 1 << 24;
constexpr int kSignPatterns = 8;

/// high + low += term, with no rounding but that of `low` (Knuth's two-sum).
inline void add_exactly(double term, double& high, double& low) {
  const double sum = high + term, part = sum - high;
  low += (high - (sum - part)) + (term - part);
  high = sum;
}

/// Sums over some rows, in the heads. A row's `pull` is the sum of the sizes of its slopes.
struct Part {
  explicit Part(const Shape& heads)
      : high(heads.size() + 1), low(high), sizes(heads.width), pulls(sizes), totals(2) {}

  void add(const Part& other) {
    for (std::size_t i = 0; i < high.size(); ++i)
      add_exactly(other.high[i], high[i], low[i] += other.low[i]);
    for (std::size_t j = 0; j < sizes.size(); ++j)
      sizes[j] += other.sizes[j], pulls[j] += other.pulls[j];
    totals[0] += other.totals[0], totals[1] += other.totals[1];
  }

  std::vector<double> high, low;  // of the slopes, and last of the constant
  std::vector<double> sizes;      // of pull * |feature|
  std::vector<double> pulls;      // where the feature is not 0
  std::vector<double> totals;     // of all the pulls, and of the sizes of the constant's terms
};

class Worker {
 public:
  Worker(const TangentRows& rows, const TangentRequest& request, const Shape& heads,
         const std::vector<std::vector<double>>& points, const std::vector<double>& moves)
      : rows_(rows),
        request_(request),
        heads_(heads),
        points_(points),
        moves_(moves),
        losses_(rows.features.design().sample(), rows.partition, rows.membership),
        workspaces_(rows.features.views()),
        x_(workspaces_.size()) {}

  void add_block(const Stop& stop, Part& part) {
    const RowList rows = stop.rows;
    run_ = rows.count * heads_.outputs;
    const std::size_t views = x_.size();
    start_.resize(views * run_), scores_.resize(start_.size()), change_.assign(start_.size(), 0.0);
    for (int view = 0; view < count_of(x_); ++view) {
      if (stop.reads(rows_.plan, rows_.membership, view)) score(rows, view);
    }
    Smoothing smoothing = request_.smoothing;
    smoothing.minorant = true;
    losses_.start(rows, heads_.outputs, smoothing,
                  heads_.outputs == 1 ? Order::curvature : Order::slope, stop.means);
    slopes_.assign(scores_.size(), 0.0), pulls_.assign(views * rows.count, 0.0);
    const BlockScores at{scores_.data(), start_.data(), change_.data(),
                         request_.point + rows_.shape.weights(), moves_.data()};
    for (int l = 0; l < count_of(rows_.plan.losses); ++l) {
      const Loss& loss = rows_.plan.losses[l];
      if (stop.counts(l) && losses_.evaluate(l, loss, at)) add_lines(loss, at, part);
    }
    for (int i = 0; i < count_of(pulls_); ++i) {
      if (pulls_[i] != 0) add_row(i / rows.count, i % rows.count, part);
    }
  }

 private:
  void score(RowList rows, int view) {
    double *start = &start_[view * run_], *change = &change_[view * run_],
           *scores = &scores_[view * run_];
    x_[view] = rows_.features.score(rows, view, workspaces_[view],
                                    {points_[0].data(), heads_.width, heads_.outputs, start});
    for (std::size_t p = 1; p < points_.size(); ++p) {
      Scoring{points_[p].data(), heads_.width, heads_.outputs, scores}.apply(x_[view]);
      for (int i = 0; i < run_; ++i) change[i] += scores[i];
    }
    for (int i = 0; i < run_; ++i) scores[i] = start[i] + change[i];
  }

  /// A line through the loss at the computed score is below the loss wherever that score came from.
  void add_lines(const Loss& loss, const BlockScores& at, Part& part) {
    const int count = x_[0].count, t = loss.auxiliary;
    const double* sizes = losses_.row_weights(request_.sizes);
    sizes_.assign(sizes, sizes + count);
    const double* weights = losses_.row_weights(request_.weights);
    const LossOutput& out = losses_.loss;
    const auto add = [&](std::size_t place, double term) {
      add_exactly(term, part.high[place], part.low[place]);
    };
    for (int r = 0; r < count; ++r) {
      if (sizes_[r] == 0) continue;
      const auto add_constant = [&](double term) {
        add(heads_.size(), weights[r] * term);
        part.totals[1] += sizes_[r] * std::abs(term);
      };
      add_constant(out.value[r]);
      for (int i = r; i < run_; i += count) {
        // The line touches at the score before it was rounded, which matters if residuals are tiny.
        const double lost = heads_.outputs == 1 ? start_[i] - scores_[i] + change_[i] : 0;
        const double slope = out.slope[i] + (lost != 0 ? out.curvature[i] * lost : 0);
        add_constant(-slope * scores_[i]);
        slopes_[i] += weights[r] * slope, pulls_[r] += sizes_[r] * std::abs(slope);
        if (!loss.is(LossType::two_views)) continue;
        // Of convex losses only a sensitivity has two views, and its first is the row as it is.
        const int other = loss.other_view * run_ + i;
        add_constant(-out.other_slope[i] * scores_[other]);
        slopes_[other] += weights[r] * out.other_slope[i];
        pulls_[loss.other_view * count + r] += sizes_[r] * std::abs(out.other_slope[i]);
      }
      if (t < 0) continue;
      add_constant(-out.auxiliary_slope[r] * (at.auxiliaries[t] + moves_[t]));
      add(heads_.weights() + t, weights[r] * out.auxiliary_slope[r]);
    }
  }

  void add_row(int view, int r, Part& part) const {
    const simd::Rows<double>& x = x_[view];
    const double* __restrict dense = x.dense + static_cast<std::ptrdiff_t>(r) * x.stride;
    const int first = x.sparse.start[r], end = x.sparse.start[r + 1];
    for (std::ptrdiff_t k = 0; k < heads_.outputs; ++k) {
      const double slope = slopes_[view * run_ + k * x.count + r];
      double* __restrict high = &part.high[k * heads_.width];
      double* __restrict low = &part.low[k * heads_.width];
      for (int j = 0; j < x.stride; ++j) add_exactly(slope * dense[j], high[j], low[j]);
      for (int e = first; e < end; ++e)
        add_exactly(slope * x.sparse.value[e], high[x.sparse.index[e]], low[x.sparse.index[e]]);
    }
    const double pull = pulls_[view * x.count + r];
    double* __restrict sizes = part.sizes.data();
    double* __restrict pulls = part.pulls.data();
    const auto add = [=](int j, double value) {
      sizes[j] += pull * std::abs(value), pulls[j] += value != 0 ? pull : 0;
    };
    for (int j = 0; j < x.stride; ++j) add(j, dense[j]);
    for (int e = first; e < end; ++e) add(x.sparse.index[e], x.sparse.value[e]);
    part.totals[0] += pull;
  }

  const TangentRows& rows_;
  const TangentRequest& request_;
  const Shape& heads_;
  const std::vector<std::vector<double>>& points_;  // the heads, and then each step in them
  const std::vector<double>& moves_;                // of the auxiliaries, in all
  BlockLosses losses_;
  std::vector<FeatureWorkspace> workspaces_;
  std::vector<simd::Rows<double>> x_;  // by view
  int run_ = 0;                        // of a view's scores
  Buffer<double> start_, change_, scores_, slopes_, pulls_, sizes_;
};

/// A zero counts as one of its column's other cells. Through a basis, any choice of signs gives no
/// more than the sum of sizes, and the best of a few comes near it.
std::vector<double> leverage(const FeatureRows& features, const Part& all) {
  std::vector<double> own = all.sizes;
  for (std::size_t j = 0; j < own.size(); ++j)
    own[j] = all.pulls[j] > 0 ? own[j] / all.pulls[j] * all.totals[0] : 0;
  if (!features.basis()) return own;
  const std::size_t width = features.width();
  Buffer<double> flipped(kSignPatterns * own.size()), pulled(kSignPatterns * width);
  for (std::size_t i = 0; i < flipped.size(); ++i)
    flipped[i] = (i < own.size() || mix(0, i) % 2 ? 1 : -1) * own[i % own.size()];
  features.pull_back(flipped.data(), 1, kSignPatterns, features.head_width(), pulled.data(),
                     features.width());
  std::vector<double> most(width, 0.0);
  for (std::size_t i = 0; i < pulled.size(); ++i)
    most[i % width] = std::max(most[i % width], std::abs(pulled[i]));
  return most;
}

Part pooled(const Peers& peers, const Shape& heads, Part own) {
  Part all(heads);
  for (auto& theirs : peers.gather(own.high, own.low, own.sizes, own.pulls, own.totals)) {
    std::tie(own.high, own.low, own.sizes, own.pulls, own.totals) = std::move(theirs);
    all.add(own);
  }
  for (std::size_t i = 0; i < all.high.size(); ++i) all.high[i] += all.low[i];
  return all;
}

}  // namespace

Tangent sum_tangent(Team& team, const TangentRows& rows, const TangentRequest& request) {
  const FeatureRows& features = rows.features;
  const Sample& sample = features.design().sample();
  const Shape shape = rows.shape, heads{shape.outputs, features.head_width(), shape.auxiliaries};
  std::vector<std::vector<double>> points = {features.heads(request.point, shape.outputs)};
  std::vector<double> moves(shape.auxiliaries, 0.0);
  for (const std::vector<double>& step : request.steps) {
    points.push_back(features.heads(step.data(), shape.outputs));
    for (int t = 0; t < shape.auxiliaries; ++t) moves[t] += step[shape.weights() + t];
  }
  const std::size_t blocks = divide_up(sample.size(), kBlockRows);
  const std::size_t count = std::clamp<std::size_t>(
      std::min(blocks / kLeastBlocks, kMostNumbers / (4 * heads.size())), 1, kMostParts);
  std::vector<Part> parts(count, Part(heads));
  team.run(count, [&](std::size_t p, int w) {
    Worker worker(rows, request, heads, points, moves);
    for (std::size_t b = p * blocks / count; b < (p + 1) * blocks / count; ++b) {
      team.poll(w);
      worker.add_block({block_of(b, sample.size())}, parts[p]);
    }
    if (p > 0) return;
    for (const Stop& stop : stops_at_singles(rows.plan)) worker.add_block(stop, parts[p]);
  });
  for (std::size_t p = 1; p < count; ++p) parts[0].add(parts[p]);
  const Part all = pooled(sample.peers(), heads, std::move(parts[0]));

  // Each row's terms were rounded before they were added: the constant's, and once the products of
  // slopes and features, which count in proportion to the weights.
  double products = 0;
  for (int i = 0; i < heads.weights(); ++i)
    products += all.sizes[i % heads.width] * std::abs(points[0][i]);
  Tangent out{all.high.back() - kUnitRoundoff * (kRoundingsInLoss * all.totals[1] + products),
              std::vector<double>(shape.size(), 0.0), std::vector<double>(shape.size(), 0.0)};
  features.pull_back(all.high.data(), shape.outputs, 1, 0, out.slope.data(), 0);
  std::copy_n(&all.high[heads.weights()], shape.auxiliaries, out.slope.data() + shape.weights());
  const std::vector<double> each = leverage(features, all);
  for (int i = 0; i < shape.weights(); ++i) out.leverage[i] = each[i % shape.width];
  return out;
}

}  // namespace dualfit::detail
