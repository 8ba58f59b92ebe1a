#include "evaluate/local_evaluator.hpp"

#include "data/selection.hpp"
#include "evaluate/gram.hpp"
#include "evaluate/narrow.hpp"
#include "evaluate/tangent.hpp"
#include "simd/dispatch.hpp"

namespace dualfit::detail {
namespace {

/// A task should outweigh the clearing and adding of its partial sums by this much.
constexpr double kCyclesPerPartial = 40;
constexpr std::size_t kMostTasks = 1024;
constexpr std::size_t kFewestNarrow = 32;  // means; fewer do not repay the search for their levels
constexpr std::size_t kStepsPerAverage = 4;  // Adam's momentum makes nearer steps much alike

/// A request, with its point as heads, and the places of its sums in one array.
struct Pass {
  const Request& request;
  std::vector<double> heads, head_changes;
  std::size_t smooth_at, gradients_at, curvature_at, length;
  bool steepness = false;  // it follows the smooth sums
  const NarrowLayout* narrow = nullptr;
};

/// One in `every` of the blocks that one process would cut all the rows into. A cluster then draws
/// the samples of one process, and so takes the same steps, and as many.
class Blocks {
 public:
  Blocks(const Sample& sample, std::size_t every) : size_(sample.size()), every_(every) {
    const std::size_t start = size_ > 0 ? sample.all().place_of(0) : 0;
    cut_ = start % kBlockRows;
    skipped_ = (every - start / kBlockRows % every) % every;
  }

  std::size_t count() const {
    const std::size_t all = divide_up(cut_ + size_, kBlockRows);
    return divide_up(all - std::min(skipped_, all), every_);
  }
  RowList operator[](std::size_t b) const {
    const std::size_t edge = (skipped_ + b * every_) * kBlockRows;
    const std::size_t first = std::max(edge, cut_) - cut_;
    return {first, static_cast<int>(std::min(edge + kBlockRows - cut_, size_) - first)};
  }

 private:
  std::size_t size_, every_;
  std::size_t cut_;      // the rows of the first block that another process holds
  std::size_t skipped_;  // the blocks before the first that is taken
};

}  // namespace

class alignas(128) LocalEvaluator::Worker {
 public:
  Worker(const LocalEvaluator& rows, const Partition& partition)
      : losses(rows.sample_, partition, rows.membership_),
        plan_(rows.plan_),
        membership_(rows.membership_),
        features_(rows.features_),
        shape_(rows.shape_),
        heads_(rows.head_shape_),
        workspaces_(features_.views()),
        x_(features_.views()) {}

  BlockScores score(const Stop& stop, const Pass& pass) {
    const RowList rows = stop.rows;
    const int run = rows.count * shape_.outputs;
    const Request& request = pass.request;
    scores_.resize(x_.size() * run), start_.resize(scores_.size()), change_.resize(scores_.size());
    for (int view = count_of(x_) - 1; view >= 0; --view) {
      if (!stop.reads(plan_, membership_, view)) continue;
      double *scores = &scores_[view * run], *start = &start_[view * run],
             *change = &change_[view * run];
      x_[view] = features_.score(rows, view, workspaces_[view],
                                 {pass.heads.data(), heads_.width, shape_.outputs, scores});
      if (!request.step) continue;
      Scoring{pass.head_changes.data(), heads_.width, shape_.outputs, change}.apply(x_[view]);
      for (int i = 0; i < run; ++i) start[i] = std::exchange(scores[i], scores[i] + change[i]);
    }
    losses.start(rows, shape_.outputs, request.smoothing, request.order, stop.means);
    const double* auxiliaries = request.point + shape_.weights();
    if (!request.step) return {scores_.data(), nullptr, nullptr, auxiliaries, nullptr};
    return {scores_.data(), start_.data(), change_.data(), auxiliaries,
            request.step + shape_.weights()};
  }

  void add_block(const Stop& stop, const Pass& pass, double* sums) {
    const RowList rows = stop.rows;
    const BlockScores at = score(stop, pass);
    const Order order = pass.request.order;
    losses.keep_outputs_apart(pass.request.outputs_apart());
    if (order == Order::curvature) curvature_.assign(rows.count * losses.curvature_runs(), 0.0);
    for (int l = 0; l < count_of(plan_.losses); ++l) {
      const Loss& loss = plan_.losses[l];
      if (!stop.counts(l) || !losses.evaluate(l, loss, at)) continue;
      add_values(sums, sums + pass.smooth_at);
      if (order != Order::value)
        pass.narrow ? add_narrow_gradients(loss, *pass.narrow, sums + pass.gradients_at)
                    : add_gradients(loss, sums + pass.gradients_at);
      if (pass.steepness) add_steepness(rows.count, sums + 2 * pass.smooth_at);
      if (order == Order::curvature)
        add_curvature(loss, pass.request, rows, sums + pass.curvature_at);
    }
    if (order == Order::curvature) add_upward(x_[0], curvature_, place_of(rows));
  }

  BlockLosses losses;
  Gram gram;

 private:
  void add_values(double* exact, double* smooth) {
    struct Both {
      double exact, smooth;
      void operator+=(const Both& other) { exact += other.exact, smooth += other.smooth; }
    };
    const double *truth = losses.loss.true_values(), *value = losses.loss.value.data(),
                 *weight = losses.weight.data();
    losses.add_up(
        [=](int r) { return Both{weight[r] * truth[r], weight[r] * value[r]}; },
        [=](int mean, Both sum) { exact[mean] += sum.exact, smooth[mean] += sum.smooth; });
  }

  void add_steepness(int count, double* sums) {
    factors_.assign(count, 0.0);
    const double* slope = losses.loss.slope.data();
    double* __restrict squares = factors_.data();
    for (int k = 0; k < shape_.outputs; ++k, slope += count) {
      for (int r = 0; r < count; ++r) squares[r] += losses.weight[r] * slope[r] * slope[r];
    }
    losses.add_up([=](int r) { return squares[r]; }, [=](int m, double sum) { sums[m] += sum; });
  }

  void scatter(const simd::Rows<double>& x, const double* slopes, double* gradients) {
    factors_.resize(losses.pairs);
    const std::ptrdiff_t size = heads_.size();
    for (int k = 0; k < shape_.outputs; ++k, slopes += x.count) {
      for (const auto [first, end, mean] : losses.stretches) {
        const double* weight = losses.weight.data();
        double* __restrict factors = &factors_[first];
        if (end - first == x.count) {
          for (int r = 0; r < x.count; ++r) factors[r] = weight[r] * slopes[r];
        } else {
          const std::int32_t* row = &losses.row[first];
          for (int i = 0; i < end - first; ++i) factors[i] = weight[row[i]] * slopes[row[i]];
        }
        simd::kernels().scatter(x, end - first, &losses.row[first],
                                mean < 0 ? &losses.mean[first] : nullptr, factors,
                                gradients + std::max(mean, 0) * size + k * heads_.width, size);
      }
    }
  }

  void add_gradients(const Loss& loss, double* gradients) {
    scatter(x_[loss.view], losses.loss.slope.data(), gradients);
    if (loss.is(LossType::two_views))
      scatter(x_[loss.other_view], losses.loss.other_slope.data(), gradients);
    for (int i = 0; loss.auxiliary >= 0 && i < losses.pairs; ++i) {
      const std::size_t place = static_cast<std::size_t>(losses.mean[i]) * heads_.size() +
                                heads_.weights() + loss.auxiliary;
      gradients[place] += losses.weight[losses.row[i]] * losses.loss.auxiliary_slope[losses.row[i]];
    }
  }

  void add_narrow_gradients(const Loss& loss, const NarrowLayout& layout, double* gradients) {
    const simd::Rows<double>& x = x_[0];
    const std::int32_t first = x.sparse.start[0];
    narrow_starts_.resize(x.count + 1), narrow_index_.resize(x.sparse.start[x.count] - first);
    for (int r = 0; r <= x.count; ++r) narrow_starts_[r] = x.sparse.start[r] - first;
    for (int e = 0; e < count_of(narrow_index_); ++e)
      narrow_index_[e] = layout.place(x.sparse.index[first + e]);
    const simd::Rows<double> narrow{
        x.count,
        x.stride,
        x.dense,
        {narrow_starts_.data(), narrow_index_.data(), x.sparse.value + first}};
    factors_.resize(losses.pairs), pair_rows_.resize(losses.pairs),
        pair_slots_.resize(losses.pairs);
    for (const bool wide : {false, true}) {
      int count = 0;
      for (int i = 0; i < losses.pairs; ++i) {
        const int r = losses.row[i], mean = losses.mean[i];
        if ((layout.level[mean] == NarrowLayout::kWide) != wide) continue;
        pair_rows_[count] = r, pair_slots_[count] = layout.starts[mean];
        factors_[count++] = losses.weight[r] * losses.loss.slope[r];
        if (const int at = heads_.weights() + loss.auxiliary; loss.auxiliary >= 0)
          gradients[layout.start(mean) + (wide ? at : layout.place(at))] +=
              losses.weight[r] * losses.loss.auxiliary_slope[r];
      }
      simd::kernels().scatter(wide ? x : narrow, count, pair_rows_.data(), pair_slots_.data(),
                              factors_.data(), gradients, simd::kPad);
    }
  }

  void add_curvature(const Loss& loss, const Request& request, RowList rows, double* sum) {
    const double* weights = losses.row_weights(request.weights);
    if (std::all_of(weights, weights + rows.count, [](double w) { return w == 0; })) return;
    const bool apart = loss.is(LossType::two_views);
    Buffer<double>& total = apart ? pair_curvature_ : curvature_;
    if (apart) total.assign(curvature_.size(), 0.0);
    // One output's downward parts may be offset by other losses; several outputs' are dropped.
    const double floor = shape_.outputs == 1 ? -kInfinity : 0;
    for (std::size_t first = 0; first < total.size(); first += rows.count) {
      for (int r = 0; r < rows.count; ++r)
        total[first + r] += std::max(weights[r], floor) * losses.loss.curvature[first + r];
    }
    if (apart) {
      difference_.subtract(x_[loss.view], x_[loss.other_view]);
      add_upward(difference_.rows(), total, place_of(rows) + 1);
    }
    if (loss.auxiliary >= 0)
      add_auxiliary_curvature(shape_.weights() + loss.auxiliary, weights, request, sum);
  }

  void add_auxiliary_curvature(int place, const double* weights, const Request& request,
                               double* sum) {
    const int count = x_[0].count;
    const auto entry = [&](int other) -> double& {
      if (request.diagonal) return sum[place];
      const int size = shape_.size();
      const std::size_t a = request.levels.place(place, size),
                        b = request.levels.place(other, size);
      return sum[std::max(a, b) * (size - request.levels.count) + std::min(a, b)];
    };
    double& own = entry(place);
    for (int r = 0; r < count; ++r) own += weights[r] * losses.loss.auxiliary_curvature[r];
    if (request.diagonal) return;
    factors_.resize(count);
    mixed_.assign(heads_.weights() + shape_.weights(), 0.0);
    for (int k = 0; k < shape_.outputs; ++k) {
      for (int r = 0; r < count; ++r)
        factors_[r] = weights[r] * losses.loss.auxiliary_mixed[k * count + r];
      simd::kernels().scatter(x_[0], count, nullptr, nullptr, factors_.data(),
                              &mixed_[k * heads_.width], 0);
    }
    double* const in_theta = &mixed_[heads_.weights()];
    features_.pull_back(mixed_.data(), shape_.outputs, 1, 0, in_theta, 0);
    for (int i = 0; i < shape_.weights(); ++i) entry(i) += in_theta[i];
  }

  std::size_t place_of(RowList rows) const {
    return features_.design().sample().all().place_of(rows.first);
  }

  void add_upward(const simd::Rows<double>& x, Buffer<double>& curvature, std::uint64_t key) {
    for (int r = 0; shape_.outputs == 1 && r < x.count; ++r)
      curvature[r] = std::max(curvature[r], 0.0);
    gram.add(x, curvature.data(), key);
  }

  const Plan& plan_;
  const Membership& membership_;
  const FeatureRows& features_;
  Shape shape_, heads_;
  std::vector<FeatureWorkspace> workspaces_;
  std::vector<simd::Rows<double>> x_;
  Block<double> difference_;
  Buffer<std::int32_t> narrow_starts_, narrow_index_, pair_rows_, pair_slots_;
  Buffer<double> scores_, start_, change_, factors_, curvature_, pair_curvature_, mixed_;
};

LocalEvaluator::LocalEvaluator(Team& team, const Plan& plan, const Partition& partition,
                               const FeatureRows& features, int outputs)
    : team_(team),
      plan_(plan),
      partition_(partition),
      features_(features),
      sample_(features.design().sample()),
      shape_{outputs, features.width(), count_of(plan.auxiliaries)},
      head_shape_{outputs, features.head_width(), shape_.auxiliaries},
      membership_(plan, partition.cells.rows.size()),
      row_multipliers_(plan, sample_.size()),
      levels_(outputs == 1 ? most_levels(features) : Levels{}) {
  for (int worker = 0; worker < team.size(); ++worker)
    workers_.push_back(std::make_unique<Worker>(*this, partition));
}

LocalEvaluator::~LocalEvaluator() = default;

Costs LocalEvaluator::costs() const {
  const Layout& layout = features_.layout();
  const Basis* basis = features_.basis();
  const double length = features_.row_length(), outputs = shape_.outputs;
  const double own = basis ? layout.stride : length;  // a row's length in theta
  const double products = own / 12 * (own * outputs * (outputs + 1) / 2 + (basis ? length : 0));
  return {features_.views() * (features_.cost() / 8 + length * (1 + outputs) + 60 * outputs),
          (features_.views() > 1 ? 2 : 1) * (products + 2 * own),
          basis || layout.width == layout.stride,
          head_shape_.width > features_.features()->layout().stride, levels_};
}

Sums LocalEvaluator::sums(const Request& request) {
  if (plan_.kinked() || !plan_.convex() || request.step || request.every > 1)
    return pass_over_rows(request);
  // A solver ends where it last looked, so the pass that judges its answer has been made already.
  std::vector<double> point(request.point, request.point + shape_.size());
  if (request.order == Order::value && point == last_point_) return last_values_;
  Sums sums = pass_over_rows(request);
  last_point_ = std::move(point), last_values_ = {sums.exact, sums.smooth, {}, {}};
  return sums;
}

Sums LocalEvaluator::pass_over_rows(const Request& request) {
  const std::size_t means = plan_.means.size(), size = shape_.size();
  const bool curved = request.order == Order::curvature;
  Pass pass{request,
            features_.heads(request.point, shape_.outputs),
            {},
            means,
            round_up(3 * means, simd::kPad),
            0,
            0};
  pass.steepness =
      request.order != Order::value && request.every == 1 && !plan_.kinked() && plan_.convex();
  if (request.step) pass.head_changes = features_.heads(request.step, shape_.outputs);
  const bool narrow = request.levels.count > 0 && means >= kFewestNarrow;
  if (narrow && !narrow_)
    narrow_ = narrow_layout(team_, plan_, partition_, features_, shape_, levels_);
  if (narrow) pass.narrow = narrow_->get();
  pass.curvature_at = pass.gradients_at + (request.order == Order::value ? 0
                                           : pass.narrow ? pass.narrow->start(count_of(plan_.means))
                                                         : means * head_shape_.size());
  pass.length = pass.curvature_at + (curved ? request.curvature_size(shape_) : 0);

  const double cycles =
      kBlockRows * (costs().gradient +
                    (curved && !request.outputs_apart() ? request.share * costs().curvature : 0));
  const Blocks taken(sample_, request.every);
  const std::size_t blocks = taken.count();
  const auto worthwhile = static_cast<std::size_t>(
      (kCyclesPerPartial * static_cast<double>(pass.length) + 1e5) / cycles);
  const std::size_t tasks = std::clamp<std::size_t>(blocks / (worthwhile + 1),
                                                    std::min<std::size_t>(blocks, 2), kMostTasks);
  Buffer<double> total(pass.length, 0.0);
  const std::vector<Stop> singles = stops_at_singles(plan_);
  Request unsampled = request;
  unsampled.share = 1;
  team_.sum(tasks + !singles.empty(), pass.length, total.data(),
            [&](std::size_t task, int w, double* partial) {
              Worker& worker = *workers_[w];
              if (task == tasks) {
                worker.gram.start(shape_, features_, unsampled, partial + pass.curvature_at);
                for (const Stop& stop : singles) worker.add_block(stop, pass, partial);
                return worker.gram.flush();
              }
              worker.gram.start(shape_, features_, request, partial + pass.curvature_at);
              for (std::size_t b = task * blocks / tasks; b < (task + 1) * blocks / tasks; ++b) {
                team_.poll(w);
                worker.add_block({taken[b]}, pass, partial);
              }
              worker.gram.flush();
            });

  if (request.every > 1) {
    double drawn = 0;
    for (std::size_t b = 0; b < blocks; ++b) drawn += taken[b].count;
    sample_.peers().sum(&drawn, 1);
    for (double& sum : total) sum *= static_cast<double>(sample_.all().size()) / drawn;
  }
  const double* all = total.data();
  Sums sums{{all, all + means},
            {all + means, all + 2 * means},
            {},
            {all + pass.curvature_at, all + pass.length}};
  if (request.order == Order::value) return sums;
  if (pass.steepness) {
    // The longest chain of roundings: a row's score and loss, the change of basis and
    // back, a task's rows, and the tasks.
    const std::size_t rows =
        std::min(sample_.size(), divide_up(blocks, std::max<std::size_t>(tasks, 1)) * kBlockRows);
    const double changes = features_.basis() ? head_shape_.width + shape_.width : 0;
    sums.roundoff = kUnitRoundoff * (features_.row_length() + kRoundingsInLoss + changes +
                                     static_cast<double>(rows + tasks));
    for (std::size_t m = 0; m < means; ++m)
      sums.steepness.push_back(sample_.all_weight() * all[2 * means + m]);
  }
  const double* gradients = all + pass.gradients_at;
  if (pass.narrow) {
    sums.narrow = *narrow_, sums.gradients.assign(gradients, all + pass.curvature_at);
    return sums;
  }
  sums.gradients.resize(means * size);
  features_.pull_back(gradients, shape_.outputs, static_cast<int>(means), head_shape_.size(),
                      sums.gradients.data(), size);
  for (std::size_t m = 0; m < means; ++m) {
    std::copy_n(gradients + m * head_shape_.size() + head_shape_.weights(), size - shape_.weights(),
                sums.gradients.data() + m * size + shape_.weights());
  }
  if (curved && !request.outputs_apart()) Gram::mirror(shape_, sums.curvature.data());
  return sums;
}

Tangent LocalEvaluator::tangent(const TangentRequest& request) {
  return sum_tangent(team_, {plan_, partition_, membership_, features_, shape_}, request);
}

double LocalEvaluator::quantile(const double* point, int mean, double share) {
  constexpr std::size_t kBlocksPerPart = 32;
  Request request;
  request.point = point;
  const Pass pass{request, features_.heads(point, shape_.outputs), {}, 0, 0, 0, 0};
  const int index = plan_.means[mean].loss;
  Loss whole = plan_.losses[index];
  whole.auxiliary = -1;
  const std::size_t blocks = divide_up(count(), kBlockRows);
  std::vector<Weighted> parts(divide_up(blocks, kBlocksPerPart));
  double undefined = 0;
  team_.sum(parts.size(), 1, &undefined, [&](std::size_t p, int w, double* nans) {
    BlockLosses& losses = workers_[w]->losses;
    Weighted part;
    for (std::size_t b = p * kBlocksPerPart; b < std::min(blocks, (p + 1) * kBlocksPerPart); ++b) {
      team_.poll(w);
      if (!losses.evaluate(index, whole, workers_[w]->score({block_of(b, count())}, pass)))
        continue;
      for (int i = 0; i < losses.pairs; ++i) {
        if (losses.mean[i] != mean) continue;
        part.emplace_back(losses.loss.true_values()[losses.row[i]], losses.weight[losses.row[i]]);
        *nans += std::isnan(part.back().first);
      }
    }
    parts[p] = std::move(part);
  });
  sample_.peers().sum(&undefined, 1);
  if (undefined > 0) return kNaN;
  return pooled_upper_quantile(team_, sample_.peers(), std::move(parts), share);
}

ScoreGradient LocalEvaluator::score_gradient(const Round& round, const double& scale,
                                             std::vector<Buffer<BatchSums>>& seen) {
  return [this, &round, &scale, &seen](int chunk, int w, RowList rows, const double* scores,
                                       double* slopes) {
    BlockLosses& losses = workers_[w]->losses;
    const LossOutput& out = losses.loss;
    const int count = rows.count, run = count * shape_.outputs;
    losses.start(rows, shape_.outputs, round.smoothing, Order::slope);
    std::fill_n(slopes, features_.views() * run, 0.0);
    for (int l = 0; l < count_of(plan_.losses); ++l) {
      const Loss& loss = plan_.losses[l];
      if (!losses.evaluate(l, loss, {scores, nullptr, nullptr, round.auxiliaries})) continue;
      double own[kChunkRows];
      if (loss.cap)
        row_multipliers_.weigh(l, losses, rows, round.first_rate > 0, own, seen[chunk].data());
      const double* weights = loss.cap ? own : losses.row_weights(round.weights);
      const auto add_slopes = [&](int view, const Buffer<double>& from) {
        for (int first = 0; first < run; first += count) {
          for (int r = 0; r < count; ++r)
            slopes[view * run + first + r] += scale * weights[r] * from[first + r];
        }
      };
      add_slopes(loss.view, out.slope);
      if (loss.is(LossType::two_views)) add_slopes(loss.other_view, out.other_slope);
      const double* truth = out.true_values();
      const auto seen_in = [&](int r) {
        double squares = out.slope[r] * out.slope[r];
        for (int j = r + count; j < run; j += count) squares += out.slope[j] * out.slope[j];
        const double weight = losses.weight[r];
        return BatchSums{weight, weight * truth[r], weight * out.value[r], weight * squares,
                         loss.auxiliary < 0 ? 0 : weight * out.auxiliary_slope[r]};
      };
      losses.add_up(seen_in,
                    [all = seen[chunk].data()](int m, const BatchSums& sum) { all[m] += sum; });
    }
  };
}

std::vector<BatchSums> LocalEvaluator::train(Learner& learner, const Round& round) {
  const RowOrder order(count(), round.seed, round.rows);
  // Batches differ by at most a row, so that the last is no noisier than the rest.
  const auto start = [&](std::size_t b) {
    return b * (order.size() / round.batches) + std::min(b, order.size() % round.batches);
  };
  std::vector<Buffer<BatchSums>> seen(divide_up(start(1), kChunkRows),
                                      Buffer<BatchSums>(plan_.means.size(), BatchSums{}));
  const double scale = static_cast<double>(round.batches) *
                       (static_cast<double>(count()) / static_cast<double>(order.size()));
  if (round.average) *round.average = learner.parameters();
  const ScoreGradient slopes = score_gradient(round, scale, seen);
  for (std::size_t b = round.first; b < round.end && start(b) < order.size(); ++b) {
    const double along =
        static_cast<double>(b - round.first) / static_cast<double>(round.end - round.first);
    learner.step(team_, {order, start(b), static_cast<int>(start(b + 1) - start(b))},
                 round.first_rate + along * (round.end_rate - round.first_rate), slopes);
    if (const std::size_t steps = b + 1 - round.first;
        round.average && steps % kStepsPerAverage == 0) {
      const std::vector<double> now = learner.parameters();
      const double share = 1 / static_cast<double>(steps / kStepsPerAverage + 1);
      for (std::size_t i = 0; i < now.size(); ++i)
        (*round.average)[i] += share * (now[i] - (*round.average)[i]);
    }
  }
  std::vector<BatchSums> total(plan_.means.size());
  for (const Buffer<BatchSums>& chunk : seen) {
    for (std::size_t m = 0; m < total.size(); ++m) total[m] += chunk[m];
  }
  for (BatchSums& mean : total) {
    if (std::isfinite(mean.largest)) mean.exact = mean.weight * mean.largest;
  }
  return total;
}

}  // namespace dualfit::detail
