#include "solve/stochastic.hpp"

#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "solve/multipliers.hpp"
#include "solve/validation.hpp"

namespace dualfit::detail {
namespace {

using namespace tuning::stochastic;

constexpr double kPi = 3.14159265358979323846;

std::size_t batch_size(std::size_t rows) {
  if (rows > 500'000) return rows > 4'000'000 ? 1024 : 512;
  return std::clamp<std::size_t>(rows / 1024 * 32, 32, 256);
}

/// Holds the rate until the Lagrangian stops falling, then lowers it to zero over as long again.
/// With a fixed number of epochs it falls from the start.
class Schedule {
 public:
  Schedule(const Stochastic& options, std::size_t batches)
      : rate_(options.learning_rate.value_or(kRate)),
        batches_(static_cast<double>(batches)),
        end_(options.epochs.value_or(0)) {}

  /// The number of epochs in all, or 0 while that is open.
  int planned() const { return end_; }

  double rate(double epoch) const {
    const double along = end_ == 0 ? 0 : std::max(epoch - hold_, 0.0) / (end_ - hold_);
    return rate_ * (1 + std::cos(kPi * along)) / 2;
  }

  /// `fall` is what the last round took off the Lagrangian, whose size is about `size`. It is
  /// `steady` if no limit has ever weighed in it.
  void record(double fall, double size, const Multipliers& dual, const Validation& validation,
              bool steady, double epoch) {
    falls_.push_back(fall);
    if (end_ > 0 || falls_.size() < kFewestUpdates || epoch < 1) return;
    const double recent =
        std::accumulate(falls_.end() - std::max(count_of(falls_) / 3, 3), falls_.end(), 0.0);
    const bool waiting = dual.overruled() || (dual.climbing() && ++waits_ <= kMostWaits);
    const bool falling =
        recent > (validation.active() ? tuning::validation::kFallShare : kFallShare) * size +
                     kLeastFall &&
        !validation.worsening();
    if ((falling || waiting) && falls_.size() < kMostUpdates) return;
    hold_ = epoch;
    // Multipliers that still move need the whole decay to settle.
    const bool brief = validation.active() && steady;
    if (brief) rate_ *= tuning::validation::kLastRate;
    const double extra = std::min(kExtraUpdates * epoch / static_cast<double>(falls_.size()),
                                  kExtraSteps / batches_);
    end_ = static_cast<int>(std::ceil(
        brief ? epoch * (1 + tuning::validation::kLastShare) + extra / 2 : 2 * epoch + extra));
  }

 private:
  double rate_, batches_, hold_ = 0;
  int end_, waits_ = 0;
  std::vector<double> falls_;
};

class Loop {
 public:
  Loop(const Context& context, Learner& learner, std::vector<double> auxiliaries,
       const Stochastic& options)
      : context_(context),
        plan_(context.plan),
        learner_(learner),
        dual_(plan_, std::vector<double>(plan_.means.size(), 0.0), std::move(auxiliaries),
              context.geometry.spread),
        validation_(context, learner, !options.epochs),
        batches_(divide_up(validation_.training_rows().count(context.rows.count()),
                           options.batch_size.value_or(batch_size(context.rows.count())))),
        rounds_(std::min(divide_up(batches_, kLongestRound), kMostRounds)),
        schedule_(options, batches_),
        pending_(plan_.means.size()) {}

  Trained run() {
    Trained out;
    const bool validated = validation_.active();
    out.stop_reason = schedule_.planned() > 0 ? "ran the epochs that were asked for"
                                              : "the Lagrangian stopped falling";
    for (int epoch = 0; schedule_.planned() == 0 || epoch < schedule_.planned(); ++epoch) {
      std::vector<BatchSums> seen(plan_.means.size());
      for (std::size_t round = 0; round < rounds_; ++round) {
        add(seen, take_steps(epoch, round));
        if (pending_steps_ >= kLeastRound) update_multipliers(time(epoch, round + 1));
      }
      if (!report(seen)) {
        out.stopped = true, out.stop_reason = kStoppedByUser;
        break;
      }
    }
    if (validated && validation_.worsening() && !out.stopped)
      out.stop_reason = "the Lagrangian stopped falling on validation rows";
    out.models = {learner_.snapshot()};
    if (checkpoint_) out.models.push_back(std::move(*checkpoint_));
    out.auxiliaries = dual_.auxiliaries(), out.multipliers = dual_.integral();
    return out;
  }

 private:
  static void add(std::vector<BatchSums>& total, const std::vector<BatchSums>& part) {
    for (std::size_t m = 0; m < total.size(); ++m) total[m] += part[m];
  }

  double time(int epoch, std::size_t round) const {
    return epoch + static_cast<double>(round) / static_cast<double>(rounds_);
  }

  std::vector<BatchSums> take_steps(int epoch, std::size_t round) {
    std::vector<double> weights = dual_.weights(), average;
    const Round steps{weights.data(),
                      dual_.auxiliaries().data(),
                      {kKink, kKink},
                      mix(stream(context_.seed, Stream::batches), epoch),
                      batches_,
                      round * batches_ / rounds_,
                      (round + 1) * batches_ / rounds_,
                      schedule_.rate(time(epoch, round)),
                      schedule_.rate(time(epoch, round + 1)),
                      validation_.training_rows(),
                      validation_.active() ? &average : nullptr};
    const std::vector<BatchSums> seen = context_.rows.train(learner_, steps);
    if (validation_.active()) validation_.average(average);
    for (const BatchSums& mean : seen) {
      if (std::isfinite(mean.smooth + mean.squared_slope)) continue;
      fail("Training reached a loss that is not finite. Scale the columns (standardize=True), ",
           "lower any learning_rate that you set, and check any custom loss.");
    }
    add(pending_, seen);
    pending_steps_ += steps.end - steps.first;
    return seen;
  }

  void update_multipliers(double now) {
    const std::vector<double> weights = dual_.weights();
    if (validation_.active())
      validation_.judge({weights.data(), dual_.auxiliaries().data(), {kKink, kKink}});
    dual_.update(pending_);
    for (double multiplier : dual_.integral()) steady_ &= multiplier == 0;
    for (const Loss& loss : plan_.losses) steady_ &= !loss.cap;
    const double penalty = learner_.penalty() / plan_.unit;
    double fall = last_penalty_ - penalty;
    for (std::size_t m = 0; m < last_sums_.size(); ++m)
      fall += weights[m] * (last_sums_[m] - dual_.smooth_sums()[m]);
    const double objective = plan_.value(plan_.objective, dual_.estimates()) / plan_.unit;
    schedule_.record(last_sums_.empty() ? kInfinity : fall, std::min(std::abs(objective), 1.0),
                     dual_, validation_, steady_, now);
    // An earlier model answered to earlier multipliers, so only a free fit goes back to its best.
    if (validation_.active() && schedule_.planned() > 0) validation_.finish(steady_);
    last_sums_ = dual_.smooth_sums(), last_penalty_ = penalty;
    const auto met = [this](const Entry& entry) {
      return plan_.line(entry, dual_.estimates()).met;
    };
    if (!plan_.entries.empty() && std::all_of(plan_.entries.begin(), plan_.entries.end(), met)) {
      checkpoint_ = learner_.snapshot();
    }
    pending_.assign(pending_.size(), {});
    pending_steps_ = 0;
  }

  bool report(const std::vector<BatchSums>& seen) {
    dual_.observe(seen);
    const double objective = plan_.value(plan_.objective, dual_.estimates()) + learner_.penalty();
    return context_.observer(dual_.estimates(), objective, dual_.integral(), schedule_.planned(),
                             [this] { return learner_.snapshot(); });
  }

  const Context& context_;
  const Plan& plan_;
  Learner& learner_;
  Multipliers dual_;
  Validation validation_;
  std::size_t batches_, rounds_, pending_steps_ = 0;
  Schedule schedule_;
  std::vector<BatchSums> pending_;
  std::vector<double> last_sums_;
  double last_penalty_ = 0;
  bool steady_ = true;
  std::optional<Snapshot> checkpoint_;
};

}  // namespace

Trained train(const Context& context, Learner& learner, std::vector<double> auxiliaries,
              const Stochastic& options) {
  return Loop(context, learner, std::move(auxiliaries), options).run();
}

}  // namespace dualfit::detail
