#include "train/fit.hpp"

#include <chrono>
#include <cmath>

#include "base/text.hpp"
#include "evaluate/pooled_evaluator.hpp"
#include "plan/centre.hpp"
#include "plan/inside.hpp"
#include "plan/magnify.hpp"
#include "solve/caps.hpp"
#include "solve/local.hpp"
#include "solve/solve.hpp"
#include "solve/stochastic.hpp"
#include "train/awkward.hpp"
#include "train/collinear.hpp"
#include "train/every_row.hpp"
#include "train/verdict.hpp"

namespace dualfit::detail {
namespace {

/// Slack that costs this much of the objective, in natural units, is worth a repair.
constexpr double kWorthRepair = 1e-3;
constexpr double kRepairTolerance = 1e-5;
/// A repair makes several passes, so the last hidden layer is kept if it is no larger than this.
constexpr double kLastLayerBytes = 160e6;
/// A target whose mean is this many deviations from zero is solved for about that mean.
constexpr double kFarTarget = 10;
constexpr int kMostAimsInside = 3;
const char* const kAimedInside = "solved for slightly tighter limits, to leave room for rounding";

void check(const Exact& options, const Setup& setup) {
  if (!setup.fixed())
    fail("The Exact solver cannot train a network, which needs Stochastic, or 'auto'.");
  if (!(options.tol > 0 && options.tol < 1))
    fail("tol must be between 0 and 1, got ", options.tol, ".");
  if (options.max_iter && *options.max_iter < 1)
    fail("max_iter must be at least 1, got ", *options.max_iter, ".");
}

void check(const Stochastic& options) {
  if (options.epochs && *options.epochs < 1)
    fail("epochs must be at least 1, got ", *options.epochs, ".");
  if (options.batch_size && *options.batch_size < 1)
    fail("batch_size must be at least 1, got ", *options.batch_size, ".");
  if (options.learning_rate && !(*options.learning_rate > 0 && *options.learning_rate <= 10)) {
    fail("learning_rate must be above 0 and at most 10, got ", *options.learning_rate, ".");
  }
}

class Fitter {
 public:
  Fitter(Team& team, const Setup& setup, const Plan& plan, double origin, const Callback& callback)
      : team_(team), setup_(setup), plan_(plan), origin_(origin), callback_(callback) {}

  Outcome exact(const Exact& options, const Iterate* warm, const Snapshot* free) {
    check(options, setup_);
    const Snapshot first = free ? *free : Snapshot{nullptr, setup_.trainable->initial()};
    Plan aimed = origin_ == 0 ? plan_ : with_centred_scores(plan_, origin_);
    Head head(*this, aimed, with_offsets(setup_, first, plan_.offsets));
    const int intercept = head.context.geometry.intercept;
    head.context.observer = observer(intercept, origin_);
    Iterate start =
        warm ? *warm : head.start(std::vector<double>(plan_.auxiliaries.size(), 0.0), {});
    start.point[intercept] -= origin_;
    if (!warm) head.context.settle_tails(start.point);
    const auto solve = [&] {
      return with_collinear_columns(head, solve_head(head, start, options, !!warm, !!free), start,
                                    options);
    };
    const Solution solution = solve();
    std::optional<Head> whole;
    const auto assess = [&](Solution centred) {
      centred.point[intercept] += origin_;
      centred.dual_bound = solution.dual_bound;
      return (whole ? *whole : head).assess(std::move(centred));
    };
    if (origin_ != 0) whole.emplace(*this, plan_, head.snapshot);
    Assessed found = assess(solution);

    // Predictions are rounded coarsely if they are far from zero, or their terms are huge.
    const bool coarse = origin_ != 0 || !collinear_.empty() || head.context.geometry.wild;
    if (!coarse || found.merit.met) return conclude(std::move(found), options.tol);
    if (!whole) whole.emplace(*this, plan_, head.snapshot);
    Assessed last = found;
    for (int count = 0; count < kMostAimsInside; ++count) {
      if (conclusive(last.solution, options) || !aim_inside(aimed, plan_, last.values())) break;
      last = assess(solve());
      if (last.solution.stopped) found.solution.stop();
      if (!last.merit.met || last.solution.conflict) continue;
      if (!last.solution.stopped) last.solution.stop_reason = kAimedInside;
      return conclude(std::move(last), options.tol);
    }
    return conclude(std::move(found), options.tol);
  }

  Outcome stochastic(const Stochastic& options) {
    check(options);
    if (setup_.fixed() &&
        !ShapeLimit::all(setup_.specification.constraints, setup_.specification.task).empty())
      fail("Stochastic keeps the shapes of a network only. For this model, use solver='auto'.");
    const std::unique_ptr<Learner> learner = setup_.trainable->learner(plan_.unit);
    Head first(*this, plan_, learner->snapshot());
    first.context.observer = observer(0, 0);
    std::vector<double> point =
        first.start(std::vector<double>(plan_.auxiliaries.size(), 0.0), {}).point;
    first.context.settle_tails(point);
    const auto auxiliaries = point.begin() + first.rows.shape().weights();
    const Trained trained = train(
        first.context, *learner, {auxiliaries, auxiliaries + count_of(plan_.auxiliaries)}, options);

    std::optional<Assessed> best;
    for (const Snapshot& model : trained.models) {
      Assessed candidate = finish(model, trained, options.repair && !trained.stopped);
      if (!best || candidate.merit.better_than(best->merit)) best = std::move(candidate);
      if (best->merit.met) break;
    }
    return conclude(std::move(*best), 0);
  }

  /// With `solve`, it solves for the head first.
  Outcome from(const Snapshot& model, const Outcome& like, bool solve) {
    const Head head(*this, plan_, model, solve);
    const auto weights = static_cast<std::ptrdiff_t>(like.model.theta.size());
    const auto auxiliaries = like.iterate.point.begin() + weights;
    Solution solution;
    static_cast<Iterate&>(solution) =
        head.start({auxiliaries, like.iterate.point.end()}, like.iterate.multipliers);
    solution.width = like.width;
    if (solve) {
      const auto width = setup_.fixed() ? std::nullopt : std::optional(Smoothing{}.width);
      solution = solve_local(head.context, solution, {kRepairTolerance, {}, true, width});
    }
    solution.stop_reason = like.result.stop_reason;
    history_ = like.result.history;
    return conclude(head.assess(std::move(solution)), 0);
  }

 private:
  /// A head on one model's features, with the rows and the context that solve for it.
  struct Head {
    Head(const Fitter& fitter, const Plan& plan, Snapshot model, bool solved = false,
         std::shared_ptr<const Basis> basis = nullptr)
        : snapshot(std::move(model)),
          own(*fitter.setup_.design, fitter.setup_.planned->views, snapshot.features, basis),
          features(fitter.setup_.fixed() && !basis ? *fitter.setup_.fixed() : own),
          rows(fitter.team_, plan, fitter.setup_.planned->partition, features,
               fitter.setup_.outputs()),
          context{fitter.team_,
                  rows,
                  plan,
                  fitter.setup_.geometry(features, snapshot.body_penalty),
                  fitter.setup_.specification.seed,
                  nullptr} {
      if (!fitter.setup_.fixed() && solved) own.remember(fitter.team_, kLastLayerBytes);
    }

    Iterate start(const std::vector<double>& auxiliaries, std::vector<double> multipliers) const {
      std::vector<double> point = snapshot.theta;
      point.insert(point.end(), auxiliaries.begin(), auxiliaries.end());
      point.resize(rows.shape().size(), 0.0);
      multipliers.resize(context.plan.inequalities.size(), 0.0);
      return {std::move(point), std::move(multipliers)};
    }

    /// No built-in loss sees a shift of all the classes' scores, so a solver leaves it to chance.
    void center(std::vector<double>& point, int position) const {
      const Shape shape = rows.shape();
      if (shape.outputs == 1 || has_custom_loss(context.plan)) return;
      double* weights = &point[position];
      double mean = 0;
      for (int k = 0; k < shape.outputs; ++k) mean += weights[k * shape.width] / shape.outputs;
      for (int k = 0; k < shape.outputs; ++k) weights[k * shape.width] -= mean;
    }

    Assessed assess(Solution solution) const {
      Assessed out{snapshot, std::move(solution), {}, {}};
      std::vector<double>& point = out.solution.point;
      center(point, context.geometry.intercept);
      out.sums = context.exact_sums(point);
      settle_caps(context.plan, out.sums.data(), point.data() + rows.shape().weights());
      out.merit = context.merit(out.sums, point.data());
      out.model.offsets = context.plan.offsets;
      out.model.theta.assign(point.begin(), point.begin() + rows.shape().weights());
      return out;
    }

    Snapshot snapshot;
    FeatureRows own;
    const FeatureRows& features;
    PooledEvaluator rows;
    Context context;
  };

  Solution solve_head(const Head& head, const Iterate& start, const Exact& options, bool warm,
                      bool free = false) {
    Solution found =
        with_tiny_residuals(head, solve_once(head.context, start, options, warm, free), options);
    if (conclusive(found, options) || found.settled || plan_.entries.empty() ||
        head.assess(found).merit.met)
      return found;
    return with_larger_weights(head.context, std::move(found), start, options);
  }

  /// Unless it is settled, a regression with tiny residuals goes on at their scale.
  Solution with_tiny_residuals(const Head& head, Solution first, const Exact& options) {
    const Plan& plan = head.context.plan;
    if (conclusive(first, options) || first.settled || plan.entries.empty() ||
        !setup_.specification.task.classes.empty())
      return first;
    const Assessed before = head.assess(first);
    const Geometry& geometry = head.context.geometry;
    const auto near =
        magnified(plan, before.values(), geometry.l2_term(head.rows.shape(), first.point.data()));
    if (!near) return first;

    PooledEvaluator rows(team_, near->plan, setup_.planned->partition, head.features,
                         setup_.outputs());
    Context context{team_, rows, near->plan, geometry, head.context.seed, nullptr};
    context.geometry.spread *= near->share;
    context.observer = [&](const Values& at, double objective,
                           const std::vector<double>& multipliers, int planned,
                           const std::function<Snapshot()>& snapshot) {
      return head.context.observer(at, objective, converted(multipliers, near->plan, plan), planned,
                                   snapshot);
    };
    const Iterate from{before.solution.point, std::vector(first.multipliers.size(), 0.0)};
    Exact coarser = options;
    coarser.tol = std::max(options.tol, near->rounding());
    Solution second = solve_once(context, from, coarser, true);
    if (second.stopped) first.stop();
    if (second.conflict || !head.assess(second).merit.better_than(before.merit)) return first;
    second.multipliers = converted(std::move(second.multipliers), near->plan, plan);
    for (auto& [constraint, price] : second.shape_prices) price *= near->plan.unit / plan.unit;
    second.dual_bound = first.dual_bound;
    return second;
  }

  /// If `first` falls short and some columns are nearly collinear, solves again in coordinates that
  /// tell them apart.
  Solution with_collinear_columns(const Head& head, Solution first, Iterate start,
                                  const Exact& options) {
    if (head.features.basis() || conclusive(first, options)) return first;
    const Assessed before = head.assess(first);
    if (plan_.convex() ? status_of(head.context.plan, before, options.tol) == Status::optimal
                       : before.merit.met)
      return first;
    const std::optional<Collinear> collinear = find_collinear(team_, head.features);
    if (!collinear) return first;
    collinear_ = collinear->involved;

    Head turned(*this, head.context.plan, {head.features.features(), {}, 0}, true,
                collinear->basis);
    const Shape shape = turned.rows.shape();
    const auto to_heads = [&](std::vector<double>& point) {
      std::copy_n(turned.features.heads(point.data(), shape.outputs).data(), shape.weights(),
                  point.data());
    };
    turned.context.observer = [&](const Values& at, double objective,
                                  const std::vector<double>& multipliers, int planned,
                                  const std::function<Snapshot()>& snapshot) {
      return head.context.observer(at, objective, multipliers, planned, [&] {
        Snapshot now = snapshot();
        return to_heads(now.theta), now;
      });
    };
    // A local search has no way to outbid the l2 term on the huge weights that a limit may need.
    for (const int k : collinear->faint) turned.context.geometry.l2[k] *= plan_.convex();
    turned.features.pull_back(std::vector(start.point).data(), shape.outputs, 1, 0,
                              start.point.data(), 0);
    Solution second = solve_head(turned, start, options, false);
    for (const int k : collinear->faint) turned.center(second.point, k);
    to_heads(second.point);
    const auto bound = std::max(first.dual_bound, second.dual_bound);
    if (second.stopped) first.stop();
    const Assessed after = head.assess(second);
    if (second.conflict || second.diverged || after.merit.better_than(before.merit) ||
        status_of(head.context.plan, after, options.tol) == Status::optimal)
      first = std::move(second);
    first.dual_bound = first.diverged ? std::nullopt : bound;
    return first;
  }

  /// The last steps are noisy, so a limit may be just missed, or left unused. Solving for the head
  /// alone mends either, at the cost of a few passes.
  Assessed finish(const Snapshot& model, const Trained& trained, bool may_repair) {
    Head head(*this, plan_, model, may_repair && !plan_.entries.empty());
    Solution solution;
    static_cast<Iterate&>(solution) = head.start(trained.auxiliaries, trained.multipliers);
    solution.stop_reason = trained.stop_reason;
    Assessed found = head.assess(std::move(solution));
    if (!may_repair || (found.merit.met && waste(found) < kWorthRepair)) return found;
    Assessed repaired = head.assess(
        solve_local(head.context, found.solution, {kRepairTolerance, {}, true, Smoothing{}.width}));
    repaired.solution.stop_reason =
        trained.stop_reason + "; the last layer was then solved for the limits";
    return repaired.merit.better_than(found.merit) ? repaired : found;
  }

  double waste(const Assessed& found) const {
    const Values at = found.values();
    const std::vector<double> multipliers = plan_.entry_multipliers(found.solution.multipliers, at);
    double total = 0;
    for (std::size_t e = 0; e < multipliers.size(); ++e)
      total += multipliers[e] * plan_.line(plan_.entries[e], at).slack;
    return total / plan_.unit;
  }

  /// For a solver whose weight at `intercept` lacks `origin`.
  Observer observer(int intercept, double origin) {
    return [this, intercept, origin](const Values& at, double objective,
                                     const std::vector<double>& multipliers, int planned,
                                     const std::function<Snapshot()>& snapshot) {
      const auto model = [&] {
        Snapshot now = snapshot();
        now.theta[intercept] += origin;
        now.offsets = plan_.offsets;
        return setup_.model(now);
      };
      Progress progress{count_of(history_.objective) + 1,         planned, objective, {}, {},
                        plan_.entry_multipliers(multipliers, at), model};
      for (const Entry& entry : plan_.entries) {
        const Line line = plan_.line(entry, at);
        progress.values.push_back(line.value), progress.slacks.push_back(line.slack);
      }
      history_.objective.push_back(objective);
      history_.seconds.push_back(
          std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count());
      history_.values.push_back(progress.values);
      history_.slacks.push_back(progress.slacks);
      history_.multipliers.push_back(progress.multipliers);
      return !callback_ || callback_(progress);
    };
  }

  Outcome conclude(Assessed found, double tol) {
    Result result = verdict(setup_, plan_, found, tol);
    note_deciding_cells(setup_, found.model, result);
    if (tol > 0 && plan_.convex() && !found.solution.stopped)
      note_obstacles(setup_, collinear_, result);
    result.history = std::move(history_);
    return {std::move(found.model),  std::move(result),     found.solution,
            found.solution.diverged, std::move(found.sums), found.solution.width};
  }

  Team& team_;
  const Setup& setup_;
  const Plan& plan_;
  double origin_;
  const Callback& callback_;
  History history_;
  std::vector<int> collinear_;  // positions
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

Outcome solve(const Setup& setup, const Plan& plan, const Options& options, const Iterate* warm,
              const Snapshot* first) {
  if (plan.has_every()) return fit_every_row(setup, plan, options, warm, first);
  Outcome outcome;
  const auto* exact = std::get_if<Exact>(&options.solver);
  const auto* stochastic = std::get_if<Stochastic>(&options.solver);
  const OutputScale output = setup.output_scale();
  const double origin = std::abs(output.center) > kFarTarget * output.scale ? output.center : 0;
  const std::optional<Plan> moved =
      origin == 0 ? std::nullopt : std::optional(with_centred_means(plan, origin));
  Team::open(options.resources, setup.work(), [&](Team& team) {
    Fitter fitter(team, setup, moved ? *moved : plan, origin, options.callback);
    outcome = stochastic || (!setup.fixed() && !exact)
                  ? fitter.stochastic(stochastic ? *stochastic : Stochastic{})
                  : fitter.exact(exact ? *exact : Exact{}, warm, first);
  });
  return outcome;
}

Outcome from(const Setup& setup, const Plan& plan, const Snapshot& model, const Outcome& like,
             const Resources& resources, bool solve) {
  if (plan.has_every()) return every_row_from(setup, plan, model, like, resources, solve);
  Outcome outcome;
  const Callback none;
  Team::open(resources, setup.work(), [&](Team& team) {
    outcome = Fitter(team, setup, plan, 0, none).from(model, like, solve);
  });
  return outcome;
}

}  // namespace

Outcome fit(const Setup& setup, const Plan& plan, const Options& options, const Iterate* warm) {
  return solve(setup, plan, options, warm, nullptr);
}

Outcome fit_after(const Setup& setup, const Plan& plan, const Options& options,
                  const Snapshot& free) {
  return solve(setup, plan, options, nullptr, &free);
}

Outcome refit_head(const Setup& setup, const Plan& plan, const Outcome& near,
                   const Resources& resources) {
  return from(setup, plan, with_offsets(setup, near.model, plan.offsets), near, resources, true);
}

Outcome reassess(const Setup& setup, const Plan& plan, const Snapshot& model, const Outcome& like,
                 const Resources& resources) {
  Plan own = plan;
  own.set_offsets(model.offsets);
  return from(setup, own, model, like, resources, false);
}

Snapshot with_offsets(const Setup& setup, Snapshot model, std::vector<double> offsets) {
  const Layout& layout = setup.fixed() ? setup.fixed()->layout() : model.features->layout();
  for (std::size_t k = 0; k < model.offsets.size(); ++k)
    model.theta[k * layout.width + layout.constant] += model.offsets[k];
  for (std::size_t k = 0; k < offsets.size(); ++k)
    model.theta[k * layout.width + layout.constant] -= offsets[k];
  model.offsets = std::move(offsets);
  return model;
}

}  // namespace dualfit::detail
