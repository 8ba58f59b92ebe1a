#include "solve/newton.hpp"

#include <cmath>

#include "base/text.hpp"
#include "solve/caps.hpp"
#include "solve/level_qp.hpp"

namespace dualfit::detail {

using namespace tuning::newton;

namespace {

/// 1 for each column, but for a cap's: that which makes it far easier to move than the weights.
Vector cap_scales(const Matrix& white, const Vector& lengths, const Vector& caps) {
  Vector scale = Vector::Ones(caps.size());
  for (Eigen::Index j = 0; j < scale.size(); ++j) {
    if (!caps[j]) continue;
    const double longest =
        lengths.cwiseProduct(white.col(j).head(lengths.size()).cwiseAbs()).maxCoeff();
    scale[j] = kCapFreedom * std::max(longest, kLeastCapLength);
  }
  return scale;
}

}  // namespace

Newton::Newton(const Context& context, Scope scope, const Iterate& start, NewtonOptions options)
    : context_(context),
      problem_(context, std::move(scope)),
      prover_(problem_),
      walls_(context, problem_.scope),
      curvature_(context.team),
      request_(problem_.fitting_request()),
      ceiling_(options.ceiling),
      reach_(options.reach),
      convex_(context.plan.convex()),
      kinked_(context.plan.kinked()) {
  request_.smoothing = options.smoothing;
  shifts_ = prices_ = floors_ = equalities_ = Vector::Zero(problem_.in_scope.size());
  for (int i = 0; i < shifts_.size(); ++i) equalities_[i] = context.plan.inequalities[i].equality;
  direction_.multipliers = to_vector(start.multipliers).cwiseProduct(problem_.in_scope);
  here_.x = centred(to_vector(start.point));
  choose_curvature();
  measure_curvature();
  if (!here_.finite())
    fail("The objective or a constraint is not finite at the starting point. ",
         "Check any custom loss.");
  if (walls_.broken_at(here_.x)) {  // start from the nearest point that has the shapes
    const Vector none = 0 * shifts_, inward = solve_model(0 * here_.x, none, none, none, true).step;
    measure_curvature(&inward);
  }
  // Everything is linear in the caps, so moving them takes no pass.
  const Vector given = here_.x;
  settle_caps(context.plan, here_.sums.exact.data(), &here_.x[0] + context.rows.shape().weights());
  here_.f += here_.gradient.dot(here_.x - given);
  here_.c = problem_.inequalities(here_.sums.smooth, here_.x);
}

void Newton::aim() {
  const Vector c = here_.c + shifts_.cwiseProduct(problem_.in_scope);
  direction_ = solve_model(c);
  update_prices(c);
  const Vector at_ceiling = (direction_.multipliers.array().abs() >= ceiling_).cast<double>();
  const Vector left = violations(c + here_.jacobian * direction_.step).cwiseProduct(at_ceiling);
  direction_.unmended = left.sum();
  if (kinked_) {
    const Vector excess = here_.c - true_inequalities();
    direction_.blur = direction_.multipliers.cwiseAbs().dot(excess.cwiseAbs()) / ceiling_;
  }
  direction_.gain =
      std::max(prices_.dot(violations(c) - left) - here_.gradient.dot(direction_.step),
               direction_.decrement);
}

bool Newton::step() {
  const Vector& full = direction_.step;
  const double farthest = std::min(reach_, kGrowth * (1 + problem_.length(here_.x)));
  const double start = here_.f + priced_violation(here_);
  const double rounding =
      (!kinked_ && direction_.gain < kKernelRounding ? kKernelRounding : kRounding) *
      (std::abs(here_.f) + (1 + prices_.sum()) * (1 + farthest / 100));
  const auto helps = [&](const Linearization& t, double length) {
    return t.finite() &&
           t.f + priced_violation(t) <= start - kSufficient * length * direction_.gain + rounding;
  };
  const bool refresh = wants_curvature();
  double length = std::min(1.0, farthest / problem_.length(full));
  for (int attempt = 0; attempt < kMostTrials; ++attempt) {
    // Curvature rides along with a trial that is likely to be taken. Kinks need it to see the step.
    const bool likely = (attempt == 0 && last_length_ == 1) || expense_ < 2;
    const Order order = refresh && likely ? Order::curvature : Order::slope;
    Linearization next = trial(length * full, order);
    if (helps(next, length))
      return accept(std::move(next), length * direction_.white_step, length, refresh), true;
    const double rise = next.f + priced_violation(next) - start;
    if (length == 1 && next.finite() && priced_violation(next) > rise) {
      // It failed only because the inequalities curve: try the second-order correction.
      const Direction bent = solve_model(next.c + shifts_ - here_.jacobian * full);
      next = trial(bent.step, order);
      if (helps(next, 1)) return accept(std::move(next), bent.white_step, 1, refresh), true;
    }
    const double foreseen = length * direction_.gain, vertex = foreseen / (2 * (rise + foreseen));
    length *= std::isfinite(rise) ? std::clamp(vertex, kLeastCut, kMostCut) : kLeastCut;
  }
  ++steps_;
  damping_ = std::max(damping_ * kDampingLeap, kDampingIfFailed);
  measure_curvature();
  return false;
}

Vector Newton::inequalities_at(const Vector& x, bool smooth) const {
  Request request = request_;
  request.point = x.data(), request.order = smooth ? Order::slope : Order::value;
  const Sums sums = context_.rows.sums(request);
  return problem_.inequalities(smooth ? sums.smooth : sums.exact, x);
}

bool Newton::held_by_ceiling(double least) const {
  return direction_.unmended > least && direction_.gain < kHeld * ceiling_ * direction_.unmended;
}

bool Newton::raise_ceiling(double last) {
  if (ceiling_ >= last) return false;
  ceiling_ *= kCeilingGrowth;
  return aim(), true;
}

bool Newton::settled() const {
  // A feature that one row alone has must be near its place too, or a sharper kink traps it.
  const auto rows = static_cast<double>(context_.rows.count());
  const double near = std::max(kink() * std::min(kSettled, kSettledRows / rows), 1e-16);
  return direction_.gain <= near * std::max(1.0, direction_.multipliers.lpNorm<1>());
}

bool Newton::sharpen() {
  if (kink() < 2 * tuning::kLastKink) return false;
  request_.smoothing.kink /= kSharpening;
  measure_curvature();
  request_.smoothing.previous_kink = kink();
  return aim(), true;
}

bool Newton::escaping(double least_slope) const {
  if (!context_.geometry.wild) return false;
  Vector slope = here_.lagrangian_gradient(direction_.multipliers);
  if (direction_.force.normal.size() > 0) slope += direction_.force.normal;
  return (slope.array().abs() > least_slope * problem_.metric.array().sqrt() &&
          problem_.metric.array() > 0)
      .any();
}

std::optional<Proof> Newton::prove(double enough) {
  prover_.lean_on(direction_.force);
  const std::optional<Proof> quick = prover_.at_once(here_, direction_.multipliers);
  if (quick && quick->bound >= enough) return quick;
  if (!kinked_ && !worth_proving(enough)) return quick;
  if (kinked_) measure_curvature();
  const Direction first = kinked_ ? solve_model(here_.c) : direction_;
  prover_.lean_on(first.force);
  const std::optional<Proof> careful = prover_.with_care(
      here_.x, {first.step, first.multipliers}, request_.smoothing,
      [this](const Vector& slope, const Correction& so_far) { return correction(slope, so_far); },
      enough);
  if (kinked_) aim();
  return quick && (!careful || quick->bound > careful->bound) ? quick : careful;
}

/// A careful proof's pass costs several steps, and gains no more than one does.
bool Newton::worth_proving(double enough) const {
  const double gain = direction_.gain / std::max(1.0, std::abs(here_.f));
  if (!(lagrangian() >= enough && gain < tuning::proof::kNear)) return false;
  if (gain < tuning::proof::kConverged || prover_.has_sums())
    return gain < tuning::proof::kConverged;
  return (age_ > 0 && direction_.decrement >= last_decrement_ * kStuck) ||
         lagrangian() - prover_.shortfall(here_.lagrangian_gradient(direction_.multipliers)) >=
             enough;
}

/// It is solved for by itself, and scaled up, since it is far below the rounding of a whole step.
Correction Newton::correction(const Vector& slope, const Correction& so_far) {
  const double size = curvature_.whiten(slope.transpose()).norm();
  if (!(size > 0)) return {0 * slope, 0 * so_far.multipliers};
  const auto held = so_far.multipliers.array();
  const Vector movable = (held.abs() < ceiling_).select(problem_.in_scope, 0) / size;
  const Vector slack = (held == 0 && equalities_.array() == 0)
                           .select((here_.c + here_.jacobian * so_far.step).cwiseMin(0), 0);
  const Direction found = solve_model(slope / size, slack / size,
                                      movable.array() * (-ceiling_ * equalities_.array() - held),
                                      movable.array() * (ceiling_ - held), false);
  return {size * found.step, size * found.multipliers, size * size};
}

/// The whole Hessian, its diagonal, or that of as many rows as cost about a pass.
void Newton::choose_curvature() {
  const auto size = static_cast<double>(here_.x.size()),
             rows = static_cast<double>(context_.rows.count() / problem_.scope.every);
  const Costs costs = context_.rows.costs();
  if (request_.by_output) return;
  if (request_.levels.count > 0) {  // unsampled, since a sample would miss some
    const double others = size - request_.levels.count;
    expense_ =
        (costs.curvature + 3 * size * others * others / kFactorSpeed / rows) / costs.gradient;
    return;
  }
  const double drawn =
      std::clamp(rows * costs.gradient / costs.curvature,
                 (costs.cells ? kFewestDrawsOfCells : kFewestDraws) * size, kMostDraws * size);
  const bool dear = costs.curvature > kDearPasses * costs.gradient || rows > kMostDraws * size;
  if (costs.dense && dear && !kinked_ && !context_.geometry.wild &&
      drawn < rows * (costs.cells ? kMostShareOfCells : kMostShare) &&
      rows * costs.curvature > kCheapCycles)
    request_.share = drawn / rows;
  expense_ =
      (request_.share * costs.curvature + std::pow(size, 3) / kFactorSpeed / rows) / costs.gradient;
}

/// No built-in loss sees a change that all the outputs share, so only the l2 term curves that way.
/// A Hessian by output cannot know that, so the search keeps to where that term is least.
Vector Newton::centred(Vector x) const {
  if (!request_.by_output || has_custom_loss(context_.plan) || context_.geometry.walls) return x;
  const Shape shape = context_.rows.shape();
  Eigen::Map<Matrix> heads(x.data(), shape.outputs, shape.width);
  heads.rowwise() -= heads.colwise().mean().eval();
  return x;
}

void Newton::measure_curvature(const Vector* step) {
  here_ = trial(step ? *step : Vector::Zero(here_.x.size()), Order::curvature);
  if (here_.finite()) factor();
}

void Newton::factor() {
  const Vector unused = (problem_.metric.array() == 0).cast<double>();
  const Vector curved = Vector::Ones(unused.size()) - problem_.caps;
  // Where the scores are large, as when classes are separable, so are the steps that they need.
  const double weight = std::max(1.0, direction_.multipliers.lpNorm<1>()) /
                        std::max(1.0, std::pow(problem_.length(here_.x) / kLargeScores, 2));
  // A cap has no curvature of its own. It is given a nominal one here, and a slight one in use.
  curvature_.reset(here_.sums.curvature,
                   problem_.ridge + unused +
                       problem_.metric.cwiseProduct(damping_ * weight * curved + problem_.caps),
                   request_.levels, request_.by_output ? context_.rows.shape().width : 0);
  here_.sums.curvature = {};
  age_ = 0;
}

/// Far from the answer the Hessian changes quickly; near it, updates do as well for less.
bool Newton::wants_curvature() const {
  if (request_.diagonal || request_.by_output) {
    const double fitting = kUpdateBytes / 16 / static_cast<double>(here_.x.size());
    return steps_ < 2 || age_ >= std::min({kMostUpdates, fitting, 4.0 + 2 * (steps_ - age_)});
  }
  if (kinked_ || context_.geometry.wild || request_.by_levels ||
      expense_ * static_cast<double>(context_.rows.count()) < kCheapRows)
    return true;
  const bool far = direction_.decrement > (expense_ < 3 ? kFarIfCheap : kFarIfDear);
  const bool slow = direction_.decrement > kSlowWithUpdates * last_decrement_;
  // The steps that are left at the pace since the last factor.
  const double pace = std::log(first_decrement_ / direction_.decrement) / std::max(age_, 1);
  const bool long_way = std::log(direction_.decrement / kEndDecrement) > pace * expense_ ||
                        !(pace > 0) || direction_.decrement < kEndDecrement;
  return (far && age_ + 1 >= expense_ / 4) ||
         (slow && long_way && age_ >= (request_.share < 1 ? 1 + 2 * expense_ : expense_ / 2));
}

Direction Newton::solve_model(const Vector& c) {
  const Vector upper = ceiling_ * problem_.in_scope;
  return solve_model(here_.gradient, c, -upper.cwiseProduct(equalities_), upper, true);
}

/// If `walled`, the walls that its answer breaks join it, until there is none.
Direction Newton::solve_model(const Vector& gradient, const Vector& c, const Vector& lower,
                              const Vector& upper, bool walled) {
  if (request_.by_levels) return solve_by_levels(gradient, c, lower, upper, walled);
  const Eigen::Index count = c.size();
  Matrix stacked(count + 1, gradient.size());
  stacked << here_.jacobian.others, gradient.transpose();
  Matrix white = curvature_.whiten(stacked);
  const Vector curved = Vector::Ones(gradient.size()) - problem_.caps;
  const Vector lengths = (white.topRows(count) * curved.asDiagonal()).rowwise().norm();
  const Vector scale = cap_scales(white, lengths, problem_.caps);
  white *= scale.asDiagonal();

  Matrix b = white.topRows(count);
  const Vector g = white.row(count);
  Vector all_c = c, all_lower = lower, all_upper = upper;
  const auto append_walls = [&] {
    const Eigen::Index all = count + walls_.count(), added = all - b.rows();
    b.conservativeResize(all, Eigen::NoChange);
    for (Vector* part : {&all_c, &all_lower, &all_upper}) part->conservativeResize(all);
    b.bottomRows(added) =
        curvature_.whiten(walls_.normals(walls_.count() - added, g.size())) * scale.asDiagonal();
    all_c.tail(added) = walls_.excess(here_.x).tail(added);
    all_lower.tail(added).setZero(),
        all_upper.tail(added).setConstant(tuning::walls::kPrice * ceiling_);
  };
  const auto step_of = [&](const Vector& white_step) {
    return centred(curvature_.unwhiten(white_step.cwiseProduct(scale)));
  };
  QuadraticProgram program{b, g, all_c, all_lower, all_upper};
  int rounds = 0;
  if (walled && context_.geometry.walls) {
    if (walls_.count() > 0) append_walls();
    for (Eigen::Index wall = 0; wall < walls_.count(); ++wall) {
      if (walls_.was_active(wall)) program.likely.push_back(count + wall);
    }
    program.extend = [&](const Vector& white_step) {
      return ++rounds < tuning::walls::kMostRounds && walls_.meet(here_.x + step_of(white_step)) &&
             (append_walls(), true);
    };
  }
  const QuadraticSolution solution = solve(context_.team, program);
  Direction found{step_of(solution.step), solution.step.cwiseProduct(curved),
                  solution.multipliers.head(count), solution.step.squaredNorm()};
  if (program.extend)
    found.force = walls_.settle(solution.multipliers.tail(walls_.count()), here_.x + found.step);
  return found;
}

Direction Newton::solve_by_levels(const Vector& gradient, const Vector& c, const Vector& lower,
                                  const Vector& upper, bool warm) {
  const Levels levels = request_.levels;
  Jacobian b = curvature_.whiten_levels(here_.jacobian);
  const Vector caps = others_of(levels, problem_.caps.transpose()).row(0);
  const Vector lengths =
      (b.others.cwiseAbs2() * (1 - caps.array()).matrix() + b.level_squares()).cwiseSqrt();
  const Vector own = cap_scales(b.others, lengths, caps);
  b.others *= own.asDiagonal();
  const Vector scale = joined(levels, own.transpose(), Matrix::Ones(1, levels.count)).row(0);
  const Vector g = scale.cwiseProduct(curvature_.whiten(gradient.transpose()).row(0).transpose());
  const Vector start = (warm ? 1 : 0) * direction_.multipliers;
  const QuadraticSolution solution =
      solve(context_.team, LevelProgram{b, g, c, lower, upper, lengths, start});
  return {curvature_.unwhiten(solution.step.cwiseProduct(scale)),
          (problem_.caps.array() == 0).select(solution.step, 0), solution.multipliers,
          solution.step.squaredNorm()};
}

void Newton::update_prices(const Vector& c) {
  floors_ = (kFloorDecay * floors_).cwiseMax(kFloorShare * violations(c).cwiseMin(1));
  const Vector needed = kPriceMargin * credited().cwiseAbs();
  const double memory = 1 - 0.5 / (1 + steps_ / kPriceMemory);
  prices_ = needed.cwiseMax(memory * prices_ + (1 - memory) * needed).cwiseMin(ceiling_);
}

/// With a multiplier near 0 an inequality's curvature is unseen, so it seems free to mend, and its
/// multiplier stays near 0. One that is broken is therefore credited with at least a floor.
Vector Newton::credited() const {
  return (direction_.multipliers.array().abs() < floors_.array())
      .select(floors_, direction_.multipliers);
}

Linearization Newton::trial(const Vector& step, Order order) {
  request_.order = order;
  request_.seed = mix(0, steps_);  // the answer does not depend on it, so neither need it on a seed
  return problem_.at(here_.x, &step, request_, credited());
}

void Newton::accept(Linearization next, const Vector& white_step, double length, bool refresh) {
  if (age_ == 0) first_decrement_ = direction_.decrement;
  ++steps_, ++age_;
  prover_.remember(here_);
  if (length < kShortWithSample && request_.share < 1) {
    const Costs costs = context_.rows.costs();
    expense_ += (1 - request_.share) * costs.curvature / costs.gradient;
    request_.share = 1, refresh = true, next.sums.curvature = {};
  } else if (length < (kinked_ ? kShortWithKinks : kShort)) {
    damping_ = std::clamp(damping_ * kDampingStep, kDampingIfShort, kMostDamping);
  }
  if (length == 1)
    damping_ = std::max(damping_ / kDampingStep,
                        problem_.scope.objective ? kLeastDamping : kLeastDampingOfSearch);
  const double decrement = direction_.decrement;
  const bool slow = decrement > kSlowWithSample * last_decrement_ && decrement < kFarIfCheap;
  if (refresh && slow && convex_) request_.share = std::min(1.0, kDrawGrowth * request_.share);
  last_decrement_ = decrement, last_length_ = length;
  if (request_.by_output && steps_ == kMostStepsByOutput && here_.x.size() <= kMostFactored) {
    request_.by_output = false, refresh = true, next.sums.curvature = {};
    choose_curvature();
  }
  if (refresh && next.sums.curvature.empty()) {
    const Vector step = next.x - here_.x;
    return measure_curvature(&step);
  }
  const Vector change = next.lagrangian_gradient(direction_.multipliers) -
                        here_.lagrangian_gradient(direction_.multipliers);
  here_ = std::move(next);
  refresh ? factor() : curvature_.update(white_step, change, convex_ ? kKeptIfConvex : kKept);
}

}  // namespace dualfit::detail
