#include "solve/convex.hpp"

#include <cmath>

#include "solve/conflict.hpp"

namespace dualfit::detail {
namespace {

/// Multipliers are in natural units. One that wants to pass the first of these raises the question
/// of feasibility; the second is as far as rounding lets a just-touching constraint be pressed.
constexpr double kSuspectCeiling = 1e3, kLastCeiling = 1e9;
/// Rounding can keep a sharp kink from ever settling, so after this many steps it is taken to have.
constexpr int kMostSharpSteps = 30;
constexpr int kMostStalls = 9;

class ConvexSolver {
 public:
  ConvexSolver(const Context& context, const Iterate& start, const Exact& options)
      : context_(context),
        plan_(context.plan),
        options_(options),
        newton_(context, {&plan_.goal, std::vector<bool>(plan_.entries.size(), true)}, start,
                {kFirstKink, kFirstKink}) {}

  Solution run() {
    const int most = options_.max_iter.value_or(newton_.nimble() ? 500 : 3000);
    for (int step = 0, stalls = 0;; ++step) {
      const Direction& direction = newton_.look();
      const Merit now = keep_if_best();
      if (!context_.report(newton_.here().sums.exact, newton_.here().x.data(),
                           to_list(direction.multipliers))) {
        out_.stopped = true;
        return finish(kStoppedByUser);
      }
      if (diverging(now)) return finish_diverged();
      if (proved(now, direction)) return finish_here("the duality gap is closed");
      if (step >= most) return finish("reached the limit on steps");
      // Whether a row stays broken only because its multiplier is at the ceiling.
      const bool pressed =
          direction.broken > 1e-13 && direction.gain < 0.03 * newton_.ceiling * direction.broken;
      const bool weary = sharp() && newton_.nimble() && ++sharp_steps_ > kMostSharpSteps;
      if (pressed && direction.blur < 0.1 * direction.broken) {
        if (infeasible()) return finish("the constraints conflict");
        if (newton_.ceiling >= kLastCeiling)
          return finish("could neither meet the limits nor prove that they conflict");
        newton_.ceiling *= 10;
        newton_.look();
      } else if (plan_.kinked() && (pressed || weary || settled(newton_, direction))) {
        stalls += sharpen(newton_) ? 0 : weary ? kMostStalls : 1;
        sharp_steps_ = 0;
        newton_.look();
      } else {
        stalls += creeping(direction.gain);
      }
      stalls += !newton_.advance();
      if (stalls >= kMostStalls) return finish("rounding errors stopped further progress");
    }
  }

 private:
  /// Whether the kinks are sharp enough for the gap to close.
  bool sharp() const { return plan_.kinked() && newton_.smoothing().kink <= 2 * options_.tol; }

  /// Whether the gain has long been down to rounding.
  bool creeping(double gain) {
    idle_ = gain < least_gain_ / 2 || gain > 1e-13 ? 0 : idle_ + 1;
    if (idle_ == 0) least_gain_ = gain;
    return gain < 1e-22 || idle_ > 30;
  }

  Merit keep_if_best() {
    const Merit now = newton_.merit();
    if (now.better_than(best_) || out_.point.empty()) {
      best_ = now;
      static_cast<Iterate&>(out_) = newton_.iterate();
    }
    return now;
  }

  /// With no l2, log-loss on separable classes falls for ever, and an affine objective can too.
  bool diverging(const Merit& now) const {
    const Vector& x = newton_.here().x;
    if (now.objective < -1e12 * plan_.unit - 1e3 * std::abs(first_objective_) || !x.allFinite())
      return true;
    const Term* only = plan_.goal.means.size() == 1 ? &plan_.goal.means[0] : nullptr;
    if (context_.geometry.largest_l2() > 0 || !only || !now.met) return false;
    const Mean& mean = plan_.means[only->index];
    return plan_.losses[mean.loss].type->name == std::string("log_loss") &&
           newton_.here().sums.exact[only->index] < 1e-9 * mean.weight;
  }

  bool proved(const Merit& now, const Direction& direction) {
    const bool ready =
        !plan_.kinked() || (sharp() && (settled(newton_, direction) || sharp_steps_ % 10 == 9));
    if (const auto proof = ready ? newton_.prove() : std::nullopt) {
      const double bound = proof->first * plan_.unit + context_.geometry.fixed_penalty;
      out_.dual_bound = std::max(bound, out_.dual_bound.value_or(bound));
    }
    if (!out_.dual_bound || !now.met) return false;
    // A small objective is held to its own scale, which the status alone would not ask.
    const double size = std::abs(now.objective),
                 tolerance = options_.tol * std::max(size, std::min(plan_.unit, 1.0));
    const double gap = now.objective - *out_.dual_bound;
    // A gap of tol leaves the weights at its square root, so a cheap problem takes another step.
    const bool polished = plan_.kinked() || !newton_.nimble() ||
                          direction.decrement <= 1e-6 * options_.tol || ++polishes_ > 3;
    return gap <= 0.5 * tolerance &&
           (gap >= -tolerance || direction.broken > 0 || ++overshoots_ > 10) && polished;
  }

  bool infeasible() {
    if (asked_ || best_.met || newton_.ceiling < kSuspectCeiling) return false;
    asked_ = true;
    Feasibility found = find_conflict(context_, newton_.iterate());
    if (found.merit.better_than(best_)) best_ = found.merit, out_.point = found.nearest.point;
    out_.conflict = std::move(found.conflict);
    return out_.conflict.has_value();
  }

  Solution finish(const char* reason) {
    out_.stop_reason = reason;
    return std::move(out_);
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
  double first_objective_ = newton_.merit().objective;
  Solution out_;
  Merit best_;
  bool asked_ = false;
  double least_gain_ = kInfinity;
  int polishes_ = 0, overshoots_ = 0, sharp_steps_ = 0, idle_ = 0;
};

/// With many rows, a small share of them leads most of the way for the price of less than a pass.
Iterate rough_start(const Context& context, const Iterate& start) {
  const Plan& plan = context.plan;
  std::size_t every = context.rows.count() / std::max<std::size_t>(60 * start.point.size(), 2000);
  for (const Mean& mean : plan.means) every = std::min(every, mean.rows / 200);
  if (every < 5 || plan.kinked()) return start;
  Newton newton(
      context,
      {&plan.goal, std::vector<bool>(plan.entries.size(), true), std::min<std::size_t>(every, 25)},
      start, {});
  for (int step = 0; step < 10; ++step) {
    const Direction& direction = newton.look();
    if (direction.broken > 0 || direction.gain < 1e-3)
      return direction.broken > 0 ? start : newton.iterate();
    if (!newton.advance()) break;
  }
  return start;
}

}  // namespace

Solution solve_convex(const Context& context, const Iterate& start, const Exact& options,
                      bool warm) {
  return ConvexSolver(context, warm ? start : rough_start(context, start), options).run();
}

}  // namespace dualfit::detail
