#include "solve/newton.hpp"

#include <cmath>

#include "base/text.hpp"
#include "solve/caps.hpp"
#include "solve/qp.hpp"

namespace dualfit::detail {
namespace {

/// Past this many variables the Hessian is not formed. Kinks need it more, so they get it longer.
constexpr int kMostFactored = 2500, kMostFactoredWithKinks = 5000;
constexpr double kUpdateBytes = 200e6;
constexpr double kLeastDamping = 1e-13;
constexpr double kSufficient = 1e-4;  // Armijo's share of the foreseen gain
constexpr int kMostTrials = 25;
constexpr std::size_t kMostRemembered = 16, kMostRefinements = 12;

std::optional<double> best_bound(const SmoothProblem& problem, const Linearization& latest,
                                 const std::deque<Linearization>& earlier,
                                 const Vector& multipliers) {
  return std::max(problem.lower_bound(latest, multipliers),
                  problem.lower_bound(problem.balance(latest, earlier, multipliers), multipliers));
}

}  // namespace

Newton::Newton(const Context& context, Aim aim, const Iterate& start, Smoothing smoothing)
    : context_(context),
      problem_(context, std::move(aim)),
      curvature_(context.team),
      damping_(1e-7),
      convex_(context.plan.convex()),
      kinked_(context.plan.kinked()) {
  const auto size = static_cast<double>(start.point.size()),
             rows = static_cast<double>(context.rows.count() / problem_.aim.every);
  const Costs costs = context.rows.costs();
  request_.smoothing = smoothing;
  request_.diagonal = size > (kinked_ ? kMostFactoredWithKinks : kMostFactored);
  if (costs.dense && !kinked_) {
    // As many rows as cost about a pass, but enough to see each direction and no more than needed.
    const double wanted = std::clamp(rows * costs.gradient / costs.curvature, 3 * size, 600 * size);
    if (wanted < rows / 2 && rows * costs.curvature > 1e7) request_.share = wanted / rows;
  }
  expense_ = (request_.share * costs.curvature + std::pow(size, 3) / 30 / rows) / costs.gradient;

  shift = prices_ = floors_ = free_sign_ = Vector::Zero(problem_.counts.size());
  for (int i = 0; i < shift.size(); ++i) free_sign_[i] = context.plan.inequalities[i].equality;
  direction_.multipliers = to_vector(start.multipliers).cwiseProduct(problem_.counts);
  here_.x = to_vector(start.point);
  measure_curvature(nullptr);
  if (!here_.finite())
    fail(
        "The objective or a constraint is not finite at the starting point. Check any custom "
        "loss.");
  // Everything is linear in the caps, so moving them takes no pass.
  const Vector given = here_.x;
  settle_caps(context.plan, here_.sums.exact.data(),
              here_.x.data() + context.rows.shape().weights());
  here_.f += here_.gradient.dot(here_.x - given);
  here_.c = problem_.rows(here_.sums.smooth, here_.x);
}

bool Newton::nimble() const { return !request_.diagonal && request_.share == 1; }

/// With a multiplier near 0 a row's curvature is unseen, so it seems free to mend, and its
/// multiplier stays near 0. A row that is broken therefore counts for at least a little.
Vector Newton::credited() const {
  return (direction_.multipliers.array().abs() < floors_.array())
      .select(floors_, direction_.multipliers);
}

Linearization Newton::trial(const Vector& step, Order order) {
  request_.order = order;
  request_.seed = mix(0, steps_);  // the answer does not depend on it, so neither need it on a seed
  return problem_.at(here_.x, &step, request_, credited());
}

void Newton::measure_curvature(const Vector* step) {
  here_ = trial(step ? *step : Vector::Zero(here_.x.size()), Order::curvature);
  if (here_.finite()) factor();
}

void Newton::factor() {
  const Vector unused = (problem_.metric.array() == 0).cast<double>();
  const Vector curved = Vector::Ones(unused.size()) - problem_.caps;
  const double weight = std::max(1.0, direction_.multipliers.lpNorm<1>());
  // A cap has no curvature of its own. It is given a nominal one here, and a slight one in use.
  curvature_.reset(here_.sums.curvature,
                   problem_.ridge + unused +
                       problem_.metric.cwiseProduct(damping_ * weight * curved + problem_.caps));
  here_.sums.curvature = {};
  age_ = 0;
}

void Newton::smooth(const Smoothing& smoothing) {
  const double before = request_.smoothing.kink;
  request_.smoothing = smoothing;
  request_.smoothing.previous_kink = before;
  measure_curvature(nullptr);
  request_.smoothing.previous_kink = smoothing.kink;
}

Vector Newton::violations(const Vector& c) const { return c.cwiseMax(-free_sign_.cwiseProduct(c)); }

Direction Newton::solve_model(const Linearization& at, const Vector& c) {
  const Eigen::Index rows = c.size();
  Matrix stacked(rows + 1, at.x.size());
  stacked << at.jacobian, at.gradient.transpose();
  Matrix white = curvature_.whiten(stacked);
  // Caps move far more freely than anything else, yet not so freely that the rest is rounded away.
  Vector scale = Vector::Ones(at.x.size()) - problem_.caps;
  const Vector lengths = (white.topRows(rows) * scale.asDiagonal()).rowwise().norm();
  for (Eigen::Index j = 0; j < scale.size(); ++j) {
    if (!problem_.caps[j]) continue;
    scale[j] =
        1e3 * std::max(lengths.cwiseProduct(white.col(j).head(rows).cwiseAbs()).maxCoeff(), 1e-5);
  }
  white *= scale.asDiagonal();

  const Matrix b = white.topRows(rows);
  const Vector g = white.row(rows), upper = ceiling * problem_.counts,
               lower = -upper.cwiseProduct(free_sign_);
  QuadraticSolution solution = solve(context_.team, {b, g, c, lower, upper});
  Direction direction;
  direction.step = curvature_.unwhiten(solution.step.cwiseProduct(scale));
  direction.white_step = solution.step.cwiseProduct(Vector::Ones(scale.size()) - problem_.caps);
  direction.multipliers = std::move(solution.multipliers);
  direction.decrement = solution.step.squaredNorm();
  return direction;
}

const Direction& Newton::look() {
  const Vector c = here_.c + shift.cwiseProduct(problem_.counts);
  direction_ = solve_model(here_, c);
  floors_ = (0.2 * floors_).cwiseMax(0.05 * violations(c).cwiseMin(1));
  // Prices must exceed the multipliers. They fall ever more slowly, which rules out cycles.
  const Vector needed = 1.5 * credited().cwiseAbs();
  const double memory = 1 - 0.5 / (1 + steps_ / 30.0);
  prices_ = needed.cwiseMax(memory * prices_ + (1 - memory) * needed).cwiseMin(ceiling);
  const Vector at_ceiling = (direction_.multipliers.array().abs() >= ceiling).cast<double>();
  const Vector left = violations(c + here_.jacobian * direction_.step).cwiseProduct(at_ceiling);
  direction_.broken = left.sum();
  if (kinked_) {
    const Vector excess = here_.c - problem_.rows(here_.sums.exact, here_.x);
    direction_.blur = direction_.multipliers.cwiseAbs().dot(excess.cwiseAbs()) / ceiling;
  }
  direction_.gain =
      std::max(prices_.dot(violations(c) - left) - here_.gradient.dot(direction_.step),
               direction_.decrement);
  return direction_;
}

/// Far from the answer the Hessian changes quickly; near it, updates do as well for less.
bool Newton::wants_curvature() const {
  if (request_.diagonal) {
    const double most = std::min(400.0, kUpdateBytes / 16 / static_cast<double>(here_.x.size()));
    return steps_ < 2 || age_ >= std::min<double>(most, 4 + 2 * (steps_ - age_));
  }
  if (kinked_ || expense_ * static_cast<double>(context_.rows.count()) < 3000) return true;
  const bool far = direction_.decrement > (expense_ < 3 ? 1e-4 : 3e-3);
  const bool slow = direction_.decrement > 0.1 * last_decrement_;
  return (far && age_ + 1 >= expense_ / 4) || (slow && age_ >= 1 + 2 * expense_);
}

bool Newton::advance() {
  const Vector& step = direction_.step;
  const Vector moving = problem_.metric - problem_.caps.cwiseProduct(problem_.metric);
  const double distance = std::sqrt(moving.dot(step.cwiseAbs2()));
  const double farthest = std::min(reach, 10 * (1 + std::sqrt(moving.dot(here_.x.cwiseAbs2()))));
  const double start = penalised_value(here_);
  // A gain this slight can be lost in a kernel's rounding, so the model is trusted instead.
  const bool slight = !kinked_ && direction_.gain < 1e-11;
  const double rounding =
      (slight ? 1e-11 : 1e-14) * (std::abs(here_.f) + (1 + prices_.sum()) * (1 + farthest / 100));
  const bool refresh = wants_curvature();
  // Curvature rides along with a trial that is likely to be taken. Kinks need it to see the step.
  const auto order = [&](int attempt) {
    const bool likely = (attempt == 0 && last_length_ == 1) || expense_ < 2;
    return refresh && likely ? Order::curvature : Order::slope;
  };
  const auto helps = [&](const Linearization& t, double length) {
    return t.finite() &&
           penalised_value(t) <= start - kSufficient * length * direction_.gain + rounding;
  };
  double length = std::min(1.0, farthest / distance);
  for (int attempt = 0; attempt < kMostTrials; ++attempt) {
    Linearization next = trial(length * step, order(attempt));
    if (helps(next, length))
      return accept(std::move(next), length * direction_.white_step, length, refresh), true;
    const double rise = penalised_value(next) - start;
    if (length == 1 && next.finite() && prices_.dot(violations(next.c + shift)) > rise) {
      // The step failed only because the rows curve. Aim again, allowing for that.
      const Direction bent = solve_model(here_, next.c + shift - here_.jacobian * step);
      next = trial(bent.step, order(attempt));
      if (helps(next, 1)) return accept(std::move(next), bent.white_step, 1, refresh), true;
    }
    const double foreseen = length * direction_.gain;
    length *= std::isfinite(rise) ? std::clamp(foreseen / (2 * (rise + foreseen)), 0.1, 0.5) : 0.1;
  }
  ++steps_;
  damping_ = std::max(damping_ * 1e3, 1e-6);
  measure_curvature(nullptr);
  return false;
}

void Newton::accept(Linearization next, const Vector& white_step, double length, bool refresh) {
  ++steps_, ++age_;
  if (convex_ && !kinked_) {
    earlier_.push_back({here_.x, {}, here_.f, here_.c, here_.gradient, here_.jacobian});
    const double bytes =
        8.0 * static_cast<double>(earlier_.size() * (here_.jacobian.size() + 2 * here_.x.size()));
    if (earlier_.size() > kMostRemembered || bytes > kUpdateBytes / 4) earlier_.pop_front();
  }
  if (length < 0.01 && request_.share < 1) {
    // The sample has missed rows with extreme features, which no damping makes up for.
    const Costs costs = context_.rows.costs();
    expense_ += (1 - request_.share) * costs.curvature / costs.gradient;
    request_.share = 1, refresh = true, next.sums.curvature = {};
  } else if (length < (kinked_ ? 1e-4 : 0.1)) {
    damping_ = std::min(std::max(damping_ * 30, 1e-10), 1e3);
  }
  if (length == 1) damping_ = std::max(damping_ / 30, kLeastDamping);
  const bool slow = direction_.decrement > 0.3 * last_decrement_ && direction_.decrement < 1e-4;
  if (refresh && slow && convex_) request_.share = std::min(1.0, 3 * request_.share);
  last_decrement_ = direction_.decrement;
  last_length_ = length;
  if (!refresh) {
    const Vector& multipliers = direction_.multipliers;
    curvature_.update(
        white_step, next.lagrangian_gradient(multipliers) - here_.lagrangian_gradient(multipliers),
        convex_ ? 1e-3 : 0.2);
    here_ = std::move(next);
  } else if (next.sums.curvature.empty()) {
    const Vector step = next.x - here_.x;
    measure_curvature(&step);
  } else {
    here_ = std::move(next);
    factor();
  }
}

// A smoothed kink lies above the true one, so its tangent proves nothing. Each kink is replaced by
// a line below it, whose slope follows the step linearly, and the step is refined until the slopes
// balance to rounding. A sharp kink magnifies that rounding, but a mixture of the tries cancels it.
std::optional<std::pair<double, Vector>> Newton::prove() {
  if (!kinked_) {
    const Vector& multipliers = direction_.multipliers;
    const std::optional<double> bound = best_bound(problem_, here_, earlier_, multipliers);
    return bound ? std::optional(std::pair(*bound, direction_.multipliers)) : std::nullopt;
  }
  measure_curvature(nullptr);
  Direction total = solve_model(here_, here_.c);
  Request request = request_;
  request.order = Order::slope;
  request.smoothing.minorant = true;
  std::optional<std::pair<double, Vector>> best;
  std::deque<Linearization> tried;
  while (tried.size() < kMostRefinements) {
    const Linearization& below =
        tried.emplace_back(problem_.at(here_.x, &total.step, request, total.multipliers));
    if (!below.finite()) break;
    const std::optional<double> bound = best_bound(problem_, below, tried, total.multipliers);
    const bool gained = bound && (!best || *bound > best->first + 1e-12);
    if (gained) best = {*bound, total.multipliers};
    if (bound && !gained) break;
    const Direction more = solve_model(below, here_.c + here_.jacobian * total.step);
    total.step += more.step;
    total.multipliers = more.multipliers;
  }
  look();
  return best;
}

}  // namespace dualfit::detail
