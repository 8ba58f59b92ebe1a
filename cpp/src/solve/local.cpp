#include "solve/local.hpp"

#include <cmath>

#include "base/random.hpp"
#include "solve/edges.hpp"
#include "solve/separate.hpp"
#include "solve/steering.hpp"

namespace dualfit::detail {
namespace {

using namespace tuning;
using namespace tuning::local;

class LocalSolver {
 public:
  LocalSolver(const Context& context, const LocalOptions& options)
      : context_(context),
        plan_(context.plan),
        options_(options),
        rates_(plan_.has(LossType::rate)),
        tol_(rates_ ? std::max(options.tol, 0.1 * kWaste) : options.tol) {}

  Solution run(const Iterate& given) {
    Iterate start = options_.warm || options_.free ? given : unconstrained(given);
    // No search may end worse than a free fit that meets every limit.
    if (!options_.warm && !done() && !plan_.guide && attempt(start))
      attempt(minimum(plan_.goal, start, tol_, kMostFreeSteps)), waste_ = 0;
    search(start);
    if (options_.warm && !best_.met && !done()) search(start = unconstrained(shrunk(given, 0)));
    // Limits that leave little room can drive the scores to extremes that no constant would need.
    const Merit found = best_;
    const Iterate reached = out_;
    const bool extreme = !options_.warm && !done() && attempt(given) && best_.better_than(found);
    if ((!best_.met || extreme) && !done()) {
      rescue(reached, start);
      waste_ = kInfinity;
      search(best_.met ? Iterate(out_) : shrunk(start, kRestart));
    }
    if (!best_.met && !done()) {
      if (const auto parted = separated(context_, out_, start)) attempt(*parted);
    }
    for (int count = 0; count < restarts() && !best_.met && !done(); ++count) {
      if (const auto other = shaken(count % 2 == 0 ? Iterate(out_) : start, count)) search(*other);
    }
    out_.stop_reason = out_.stopped    ? kStoppedByUser
                       : out_.diverged ? "the objective is unbounded below"
                       : done()        ? "reached the limit on steps"
                       : best_.met     ? "converged to a local solution"
                                       : "found no way to meet the limits";
    return std::move(out_);
  }

 private:
  bool done() const {
    return out_.stopped || out_.diverged || (options_.most_steps && steps_ >= *options_.most_steps);
  }

  void search(Iterate from) {
    const double widest = options_.width.value_or(first_width(from));
    for (double narrowing : kNarrowings) {
      from = descend(from, widest * narrowing);
      if (!rates_ || done() || (best_.met && waste_ < kWorthNarrowing)) break;
      if (best_.met) from = out_;
    }
  }

  /// The same intercepts, and so much of the other weights.
  Iterate shrunk(Iterate iterate, double kept) const {
    const Shape shape = context_.rows.shape();
    for (int i = 0; i < shape.weights(); ++i)
      iterate.point[i] *= i % shape.width == context_.geometry.intercept ? 1 : kept;
    return iterate;
  }

  /// Few rows make a rough landscape, where another start often helps, and costs little.
  int restarts() const {
    if (options_.most_steps) return 0;
    const double size = static_cast<double>(context_.rows.count()) * context_.rows.shape().size();
    return static_cast<int>(std::min<double>(kMostRestarts, kRestartBudget / size));
  }

  /// Each weight times a random factor about 1; unless that makes a loss explode.
  std::optional<Iterate> shaken(Iterate iterate, int count) const {
    for (int i = 0; i < context_.rows.shape().weights(); ++i)
      iterate.point[i] *= 1 + kShake * (2 * uniform(mix(context_.seed, count), i) - 1);
    std::fill(iterate.multipliers.begin(), iterate.multipliers.end(), 0.0);
    const std::vector<double> sums = context_.exact_sums(iterate.point);
    const auto modest = [&](double sum) { return std::abs(sum) < kMostShakenSum; };
    return std::all_of(sums.begin(), sums.end(), modest) ? std::optional(iterate) : std::nullopt;
  }

  /// Whether a candidate meets the limits. It is kept if it is the best that does.
  bool attempt(Iterate candidate) {
    const std::vector<double> sums = context_.exact_sums(candidate.point);
    const Merit now = context_.merit(sums, candidate.point.data());
    if (now.met) consider(now, candidate);
    return now.met;
  }

  /// The least of `objective` under no limit, to within `gain`; or `start`, if it falls for ever
  /// and so breaks the limits.
  Iterate minimum(const Form& objective, const Iterate& start, double gain, int most) {
    Newton newton(context_, {&objective, std::vector<bool>(plan_.entries.size(), false)}, start);
    for (int step = 0; step < kMostFreeSteps && !done(); ++step, ++steps_) {
      newton.aim();
      const bool near = !(newton.direction().gain > gain) || step >= most;
      if (near && !newton.escaping(gain) &&
          (gain >= kGuideGain || sharp(newton) || !newton.sharpen()))
        break;
      if (!newton.step()) break;
    }
    Iterate end = newton.iterate();
    if (newton.here().f < kUnbounded && !attempt(end)) end = start;
    context_.settle_tails(end.point);
    return end;
  }

  Iterate unconstrained(const Iterate& start) {
    return minimum(plan_.guide ? *plan_.guide : plan_.goal, start, kGuideGain, kMostGuideSteps);
  }

  /// Like a bandwidth, it follows the spread of the scores, here with correlations left out.
  double first_width(const Iterate& start) const {
    const Shape shape = context_.rows.shape();
    double squares = 0;
    for (int i = 0; i < shape.weights(); ++i) {
      const int position = i % shape.width;
      if (position != context_.geometry.intercept)
        squares += context_.geometry.energy[position] * std::pow(start.point[i], 2);
    }
    return std::clamp(kWidthShare * std::sqrt(squares), kLeastWidth, kMostWidth);
  }

  bool consider(const Merit& now, const Iterate& iterate) {
    if (!now.better_than(best_) && !out_.point.empty()) return false;
    best_ = now;
    static_cast<Iterate&>(out_) = iterate;
    out_.width = width_;
    return true;
  }

  /// What the objective pays for slack that is more than a row's decision wide.
  double waste(const Newton& newton) const {
    const Vector truth = newton.true_inequalities(), &multipliers = newton.direction().multipliers;
    double total = 0;
    for (int i = 0; i < truth.size(); ++i)
      total += multipliers[i] * std::max(-truth[i] - plan_.inequalities[i].grain, 0.0);
    return total;
  }

  /// Newton's steps on the surrogates of one width.
  Iterate descend(const Iterate& start, double width) {
    const double reach = rates_ ? kRateReach * std::sqrt(width) : kReach;
    Newton newton(context_, Scope::whole(plan_), start,
                  {{kFirstKink, kFirstKink, width}, newton::kFirstCeiling, reach});
    width_ = width;
    Steering steering(plan_, tol_);
    Vector multipliers = to_vector(start.multipliers);
    const int most = rates_ ? kMostRateSteps : options_.warm ? kMostWarmSteps : kMostSteps;
    for (int step = 0, idle = 0, idle_edges = 0, stalls = 0; step < most && stalls < kMostStalls;
         ++step, ++steps_) {
      const Merit now = newton.merit();
      std::optional<Edges> edges = find_edges(newton);
      steering.aim(newton, multipliers, now.met, edges ? &edges->shifts : nullptr);
      multipliers = newton.direction().multipliers;
      idle = progresses(newton, now) ? 0 : idle + 1;
      out_.stopped = !newton.report();
      out_.diverged = now.met && now.objective < kUnbounded * plan_.unit;
      if (edges) edges->mended.multipliers = to_list(multipliers);
      if (edges && exhausts(std::move(edges->mended), newton, idle_edges)) break;
      if (done() || (now.met && converged(newton)) || (rates_ && idle > kMostIdleSteps)) break;

      if (newton.held_by_ceiling(0) &&
          !newton.raise_ceiling(rates_ ? kLastRateCeiling : kLastCeiling))
        ++stalls, newton.aim();
      if (!sharp(newton) && newton.settled()) newton.sharpen();
      if (!newton.step()) ++stalls;
    }
    return newton.iterate();
  }

  /// Keeps the point if it is the best. False if the search has nothing to show or to expect.
  bool progresses(const Newton& newton, const Merit& now) {
    const Merit before = best_;
    const double decrement = newton.direction().decrement;
    if (consider(now, newton.iterate())) {
      waste_ = waste(newton) + decrement;
      if (!before.met || before.objective - now.objective > tol_ * plan_.unit) return true;
    }
    return !(best_.met && decrement < kIdleDecrement);
  }

  /// Tries a point whose levels are at their edges. True once several in a row have gained nothing.
  bool exhausts(Iterate mended, const Newton& newton, int& idle) {
    const Merit before = best_;
    if (!attempt(std::move(mended))) return false;
    idle = before.met && before.objective - best_.objective < kWaste * plan_.unit ? idle + 1 : 0;
    const bool over =
        idle >=
        (newton.direction().decrement < kWorthNarrowing ? edges::kMostIdleSteps : kMostIdleSteps);
    if (over) waste_ = 0;
    return over;
  }

  bool sharp(const Newton& newton) const {
    return !plan_.kinked() || newton.kink() <= std::max(10 * tol_, kSharpEnough);
  }

  bool converged(const Newton& newton) const {
    if (!sharp(newton)) return false;
    if (!rates_) return newton.direction().gain <= tol_;
    return waste(newton) <= kWaste &&
           newton.direction().decrement <= (plan_.inequalities.empty() ? tol_ : kWaste);
  }

  /// Moves each intercept ever further, towards a constant decision, which meets many limits on
  /// rates. And shrinks the weights towards constant scores, which meet those on counterfactuals
  /// and on differences between groups.
  void rescue(const Iterate& reached, const Iterate& start) {
    const Shape shape = context_.rows.shape();
    const int intercept = context_.geometry.intercept;
    for (const Iterate& from : {reached, start}) {
      for (int choice = 0; rates_ && choice < std::max(shape.outputs, 2); ++choice) {
        const bool down = shape.outputs == 1 && choice == 0;
        for (double move = kLeastMove; move < kMostMove && context_.geometry.energy[intercept] > 0;
             move *= 2) {
          Iterate moved = from;
          moved.point[(shape.outputs == 1 ? 0 : choice) * shape.width + intercept] +=
              down ? -move : move;
          if (attempt(std::move(moved))) break;
        }
      }
      for (double kept : kShrinkings) {
        if (attempt(shrunk(from, kept))) break;
      }
    }
  }

  const Context& context_;
  const Plan& plan_;
  const LocalOptions& options_;
  bool rates_;
  double tol_;
  Solution out_;
  Merit best_;
  double waste_ = kInfinity, width_ = 0;
  int steps_ = 0;
};

}  // namespace

Solution solve_local(const Context& context, const Iterate& start, const LocalOptions& options) {
  return LocalSolver(context, options).run(start);
}

}  // namespace dualfit::detail
