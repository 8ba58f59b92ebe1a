#include "solve/local.hpp"

#include <cmath>

#include "solve/conflict.hpp"

namespace dualfit::detail {
namespace {

/// The surrogate narrows by these in turn, until a model meets its limits and uses them.
constexpr double kNarrowings[] = {1.0, 0.3, 0.1, 0.03};
/// Slack is worth chasing while it costs this much of the objective, in natural units.
constexpr double kWaste = 1e-4;

/// Chooses each row's shift.
///
/// A true rate is a staircase, so a shift that followed it fully would hop from side to side. Each
/// row's gain falls when its error changes sign and grows while it does not, and a row that keeps
/// landing outside its limit aims further in.
class Steering {
 public:
  Steering(const Plan& plan, double tol) : plan_(plan), rows_(plan.inequalities.size()) {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const Inequality& row = plan.inequalities[i];
      const bool limits = row.entry >= 0 && !row.equality;
      const double inside = std::min(1e-3, 100 * tol) * std::abs(row.form.constant) / row.unit;
      rows_[i].least_margin = rows_[i].margin = !limits         ? 0
                                                : row.grain > 0 ? 0.2 * std::min(row.grain, 2e-3)
                                                                : inside;
    }
  }

  void update(const Vector& truth, const Vector& smooth, const Vector& multipliers, bool met,
              Vector& shift) {
    for (int i = 0; i < shift.size(); ++i) {
      State& row = rows_[i];
      const double grain = plan_.inequalities[i].grain;
      if (grain == 0) {
        shift[i] = truth[i] - smooth[i] + row.margin;
        continue;
      }
      if (met) row.margin = std::max(row.least_margin, 0.6 * row.margin);
      if (truth[i] > 0 && row.reversals > 1 && plan_.inequalities[i].entry >= 0) {
        row.margin += std::min(0.3 * truth[i] + 0.05 * grain, 0.3 * grain * row.reversals);
      }
      const double error = truth[i] + row.margin, wanted = error - smooth[i];
      if (multipliers[i] == 0 && error < 0) {
        row.gain = std::min(1.0, 1.2 * row.gain);
      } else if (error * row.error < 0) {
        row.gain = std::max(0.5 * std::min(row.gain, 1.0), 0.1), ++row.reversals;
      } else {
        const bool tracking = std::abs(smooth[i] + shift[i]) < 0.2 * std::abs(error);
        const bool stuck = tracking && std::abs(error) > 0.6 * std::abs(row.error);
        row.gain = std::min(row.gain * 1.3, stuck ? 4.0 : 1.0);
      }
      row.error = error;
      shift[i] += (started_ ? row.gain : 1) * (wanted - shift[i]);
    }
    started_ = true;
  }

  /// The two sides of a narrow gap can aim so far in that no room is left between them. Then both
  /// are at the ceiling, and neither steers. Such rows start afresh. False if there are none.
  bool give_way(const Vector& truth, const Vector& smooth, const Vector& multipliers,
                double ceiling, Vector& shift) {
    bool any = false;
    for (int i = 0; i < shift.size(); ++i) {
      if (plan_.inequalities[i].grain == 0 || std::abs(multipliers[i]) < ceiling) continue;
      State& row = rows_[i];
      row.margin *= 0.3, row.gain = std::min(row.gain, 1.0);
      const double fresh = truth[i] - smooth[i] + row.margin;
      any |= shift[i] > fresh;
      shift[i] = std::min(shift[i], fresh);
    }
    return any;
  }

 private:
  struct State {
    double gain = 1, error = 0, margin = 0, least_margin = 0;
    int reversals = 0;
  };
  const Plan& plan_;
  std::vector<State> rows_;
  bool started_ = false;
};

class LocalSolver {
 public:
  LocalSolver(const Context& context, const LocalOptions& options)
      : context_(context),
        plan_(context.plan),
        options_(options),
        rates_(plan_.has(LossType::rate)) {}

  Solution run(const Iterate& given) {
    Iterate start = options_.warm ? given : unconstrained(given);
    search(start);
    if (options_.warm && !best_.met && !done()) search(start = unconstrained(shrunk(given, 0)));
    // Limits that leave little room can drive the scores to extremes that no constant would need.
    const Merit found = best_;
    const Iterate reached = out_;
    const bool extreme = !options_.warm && !done() && attempt(given) && best_.better_than(found);
    if ((!best_.met || extreme) && !done()) {
      rescue(reached, start);
      waste_ = kInfinity;
      search(best_.met ? Iterate(out_) : shrunk(start, 0.1));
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
      if (!rates_ || done() || (best_.met && waste_ < 30 * kWaste)) break;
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

  /// Whether a candidate meets the limits. It is kept if it is the best that does.
  bool attempt(Iterate candidate) {
    const std::vector<double> sums = context_.exact_sums(candidate.point);
    const Merit now = context_.merit(sums, candidate.point.data());
    if (now.met) consider(now, candidate);
    return now.met;
  }

  /// Roughly: it only has to rank the rows sensibly.
  Iterate unconstrained(const Iterate& start) {
    const Form* objective = plan_.guide ? &*plan_.guide : &plan_.goal;
    Newton newton(context_, {objective, std::vector<bool>(plan_.entries.size(), false)}, start,
                  {kFirstKink, kFirstKink});
    for (int step = 0; step < 30 && !done() && newton.look().gain > 1e-3 && newton.advance();
         ++step)
      ++steps_;
    Iterate end = newton.iterate();
    context_.settle_tails(end.point);
    return end;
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
    return std::clamp(0.25 * std::sqrt(squares), 0.2, 1.0);
  }

  bool consider(const Merit& now, const Iterate& iterate) {
    if (!now.better_than(best_) && !out_.point.empty()) return false;
    best_ = now;
    static_cast<Iterate&>(out_) = iterate;
    return true;
  }

  /// What the objective pays for slack that is more than a row's decision wide.
  double waste(const Vector& truth, const Vector& multipliers) const {
    double total = 0;
    for (int i = 0; i < truth.size(); ++i)
      total += multipliers[i] * std::max(-truth[i] - plan_.inequalities[i].grain, 0.0);
    return total;
  }

  Iterate descend(const Iterate& start, double width) {
    const double kink = options_.warm ? 1e-2 : kFirstKink;
    Newton newton(context_, {&plan_.goal, std::vector<bool>(plan_.entries.size(), true)}, start,
                  {kink, kink, width});
    newton.reach = rates_ ? 2 * std::sqrt(width) : 3;
    const double tol = rates_ ? std::max(options_.tol, 0.1 * kWaste) : options_.tol;
    Steering steering(plan_, tol);
    Vector multipliers = to_vector(start.multipliers);
    const int most = rates_ ? 60 : options_.warm ? 100 : 500;
    for (int step = 0, idle = 0, stalls = 0; step < most && stalls < 4; ++step, ++steps_) {
      const Linearization& here = newton.here();
      const Merit now = newton.merit();
      const Vector truth = newton.problem().rows(here.sums.exact, here.x);
      steering.update(truth, here.c, multipliers, now.met, newton.shift);
      const Direction& direction = newton.look();
      if (steering.give_way(truth, here.c, direction.multipliers, newton.ceiling, newton.shift))
        newton.look();
      multipliers = direction.multipliers;
      const double before = best_.objective;
      const bool was_met = best_.met, improved = consider(now, newton.iterate());
      if (improved) waste_ = waste(truth, multipliers) + direction.decrement;
      out_.stopped = !context_.report(here.sums.exact, here.x.data(), to_list(multipliers));
      out_.diverged = now.met && now.objective < -1e12 * plan_.unit;
      const bool gained = improved && (!was_met || before - now.objective > tol * plan_.unit);
      idle = best_.met && !gained && direction.decrement < 100 * kWaste ? idle + 1 : 0;
      const bool sharp = !plan_.kinked() || newton.smoothing().kink <= std::max(10 * tol, 1e-8);
      const bool converged =
          rates_ ? waste(truth, multipliers) <= kWaste &&
                       direction.decrement <= (plan_.inequalities.empty() ? tol : kWaste)
                 : direction.gain <= tol;
      if (done() || (now.met && converged && sharp) || (rates_ && idle > 12)) break;
      if (direction.broken > 0 && direction.gain < 0.03 * newton.ceiling * direction.broken) {
        if (newton.ceiling >= (rates_ ? 1e3 : 1e6))
          ++stalls;
        else
          newton.ceiling *= 10;
        newton.look();
      }
      if (!sharp && settled(newton, direction) && sharpen(newton)) newton.look();
      stalls += !newton.advance();
    }
    return newton.iterate();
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
        for (double move = 1e-3; move < 100 && context_.geometry.energy[intercept] > 0; move *= 2) {
          Iterate moved = from;
          moved.point[(shape.outputs == 1 ? 0 : choice) * shape.width + intercept] +=
              down ? -move : move;
          if (attempt(std::move(moved))) break;
        }
      }
      for (double kept : {0.999, 0.99, 0.96, 0.9, 0.8, 0.65, 0.5, 0.35, 0.2, 0.1, 0.03, 0.0}) {
        if (attempt(shrunk(from, kept))) break;
      }
    }
  }

  const Context& context_;
  const Plan& plan_;
  const LocalOptions& options_;
  bool rates_;
  Solution out_;
  Merit best_;
  double waste_ = kInfinity;
  int steps_ = 0;
};

}  // namespace

Solution solve_local(const Context& context, const Iterate& start, const LocalOptions& options) {
  return LocalSolver(context, options).run(start);
}

}  // namespace dualfit::detail
