#include "solve/convex.hpp"

#include <cmath>

#include "solve/conflict.hpp"
#include "solve/newton.hpp"
#include "solve/separate.hpp"

namespace dualfit::detail {
namespace {

using namespace tuning;
using namespace tuning::convex;

const char* const kOutOfSteps = "reached the limit on steps";

class ConvexSolver {
 public:
  ConvexSolver(const Context& context, const Iterate& start, const Exact& options)
      : context_(context),
        plan_(context.plan),
        options_(options),
        newton_(context, Scope::whole(plan_), start) {}

  Solution run() {
    const int most =
        options_.max_iter.value_or(newton_.exact_curvature() ? kMostSteps : kMostRoughSteps);
    for (int step = 0; stalls_ < kMostStalls; ++step) {
      newton_.aim();
      const Merit now = keep_if_best();
      out_.stopped = !newton_.report();
      if (out_.stopped) return finish(kStoppedByUser);
      if (diverging(now)) return finish_diverged();
      raise_dual_bound(now);
      if (gap_closed(now)) return finish_here("the duality gap is closed");
      if (step >= most) return options_.max_iter ? finish(kOutOfSteps) : give_up(kOutOfSteps);

      if (sharp() && newton_.exact_curvature()) ++sharp_steps_;
      const bool held = newton_.held_by_ceiling(kNoProgress);
      if (held && !newton_.direction().blurred()) {
        if (proves_conflict()) return finish("the constraints conflict");
        if (!newton_.raise_ceiling(kLastCeiling))
          return give_up(best_.met ? "the limits cost more than the largest multiplier allows"
                                   : "could neither meet the limits nor prove that they conflict");
      } else if (plan_.kinked() && (held || overdue() || (newton_.settled() && !escaping()))) {
        sharpen();
      } else if (creeping()) {
        ++stalls_;
      }
      if (!newton_.step()) ++stalls_;
    }
    return give_up("rounding errors stopped further progress");
  }

 private:
  Merit keep_if_best() {
    const Merit now = newton_.merit();
    if (now.better_than(best_) || out_.point.empty()) {
      best_ = now;
      static_cast<Iterate&>(out_) = newton_.iterate();
    }
    return now;
  }

  /// With no l2 an affine objective can fall for ever, and so can a loss that never reaches 0.
  bool diverging(const Merit& now) const {
    const double floor = kUnbounded * plan_.unit - 1e3 * std::abs(first_objective_);
    if (now.objective < floor || !newton_.here().x.allFinite()) return true;
    if (context_.geometry.largest_l2() > 0 || plan_.goal.means.size() != 1 || !now.met)
      return false;
    const int index = plan_.goal.means[0].index;
    return plan_.losses[plan_.means[index].loss].is(LossType::never_zero) &&
           newton_.here().sums.exact[index] < kVanished * plan_.means[index].weight;
  }

  /// A small objective is held to its own scale, which the status alone would not ask.
  double tolerance(const Merit& now) const {
    return options_.tol * std::max(std::abs(now.objective), std::min(plan_.unit, 1.0));
  }

  void raise_dual_bound(const Merit& now) {
    const double fixed = context_.geometry.fixed_penalty,
                 enough = now.objective - tolerance(now) / 2;
    const auto raise = [&](double bound) {
      out_.dual_bound = std::max(bound, out_.dual_bound.value_or(bound));
    };
    if (plan_.floor(plan_.objective) + fixed >= enough) raise(plan_.floor(plan_.objective) + fixed);
    if (out_.dual_bound && *out_.dual_bound >= enough) return;
    const bool due = newton_.settled() || (sharp_steps_ + 1) % kProofInterval == 0;
    if (plan_.kinked() && !(sharp() && due)) return;
    if (const auto proof = newton_.prove(now.met ? (enough - fixed) / plan_.unit : kInfinity))
      raise(proof->bound * plan_.unit + fixed);
  }

  bool gap_closed(const Merit& now) {
    if (!out_.dual_bound || !now.met) return false;
    const Direction& direction = newton_.direction();
    const double tolerance = this->tolerance(now), gap = now.objective - *out_.dual_bound;
    const bool polished = plan_.kinked() || !newton_.exact_curvature() ||
                          direction.decrement <= kPolished * options_.tol ||
                          (gap <= tolerance / 2 && ++polishes_ > kMostPolishes);
    return gap <= tolerance / 2 &&
           (gap >= -tolerance || direction.unmended > 0 || ++overshoots_ > kMostOvershoots) &&
           polished;
  }

  /// Asked once, when the multipliers have grown suspiciously large.
  bool proves_conflict() {
    if (asked_ || best_.met || newton_.ceiling() < kSuspectCeiling) return false;
    asked_ = true;
    Feasibility found = find_conflict(context_, newton_.iterate());
    if (found.merit.better_than(best_)) best_ = found.merit, out_.point = found.nearest.point;
    out_.conflict = std::move(found.conflict);
    return out_.conflict.has_value();
  }

  /// Whether the kinks are sharp enough for the gap to close.
  bool sharp() const { return plan_.kinked() && newton_.kink() <= 2 * options_.tol; }
  /// Whether they have had long enough to settle.
  bool overdue() const { return sharp_steps_ > kMostSharpSteps; }

  void sharpen() {
    if (!newton_.sharpen()) {
      stalls_ += overdue() ? kMostStalls : 1;
      newton_.aim();
    }
    sharp_steps_ = escape_steps_ = 0;
  }

  bool escaping() { return newton_.escaping(kEscapeSlope) && ++escape_steps_ <= kMostEscapeSteps; }

  /// Whether the gain has long been down to rounding.
  bool creeping() {
    const double gain = newton_.direction().gain;
    idle_steps_ = gain < least_gain_ / 2 || gain > kNoProgress ? 0 : idle_steps_ + 1;
    if (idle_steps_ == 0) least_gain_ = gain;
    if (escaping()) return false;
    return gain < kNoGain || idle_steps_ > kMostIdleSteps;
  }

  Solution finish(const char* reason) {
    out_.stop_reason = reason;
    out_.settled = best_.met;
    return std::move(out_);
  }

  Solution give_up(const char* reason) {
    if (best_.met) return finish(reason);
    if (auto found = separated(context_, out_, out_)) {
      out_.point = std::move(found->point);
      return finish("met the limits with larger weights than the steps reached");
    }
    return finish(reason);
  }

  Solution finish_here(const char* reason) {
    static_cast<Iterate&>(out_) = newton_.iterate();
    return finish(reason);
  }

  Solution finish_diverged() {
    out_.diverged = true;
    out_.dual_bound.reset();
    return finish(best_.objective < 0 ? "the objective is unbounded below"
                                      : "the classes are separable");
  }

  const Context& context_;
  const Plan& plan_;
  const Exact& options_;
  Newton newton_;
  double first_objective_ = newton_.merit().objective, least_gain_ = kInfinity;
  Solution out_;
  Merit best_;
  bool asked_ = false;
  int stalls_ = 0, polishes_ = 0, overshoots_ = 0, sharp_steps_ = 0, idle_steps_ = 0;
  int escape_steps_ = 0;
};

/// With many rows, a small share of them leads most of the way for the price of less than a pass.
Iterate rough_start(const Context& context, const Iterate& start) {
  std::size_t every =
      context.rows.count() / std::max(kRowsPerVariable * start.point.size(), kFewestRows);
  for (const Mean& mean : context.plan.means) every = std::min(every, mean.rows / kRowsPerMean);
  if (every < kLeastThinning || context.plan.kinked() || context.geometry.wild) return start;
  Newton newton(context, Scope::whole(context.plan, std::min(every, kMostThinning)), start);
  for (int step = 0; step < kMostThinnedSteps; ++step) {
    newton.aim();
    if (newton.direction().unmended > 0) break;
    if (newton.direction().gain < kThinnedGain) return newton.iterate();
    if (!newton.step()) break;
  }
  return start;
}

}  // namespace

Solution solve_convex(const Context& context, const Iterate& start, const Exact& options,
                      bool warm) {
  return ConvexSolver(context, warm ? start : rough_start(context, start), options).run();
}

}  // namespace dualfit::detail
