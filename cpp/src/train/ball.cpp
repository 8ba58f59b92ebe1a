#include "train/ball.hpp"

#include <cmath>

#include "base/text.hpp"
#include "solve/curvature.hpp"
#include "solve/tuning.hpp"

namespace dualfit::detail {
namespace {

constexpr double kKink = 1e-2, kDifference = 1e-4;  // the second is a step in the scores
constexpr int kMostSteps = 300, kMostCuts = 20, kMostHessians = 6;
constexpr int kStepsPerHessian = 40;  // by then the rows' curvature has moved too far for updates
constexpr double kRidgeDrift = 3;     // a factor whose ridge is off by more is made again
constexpr double kLeastRidge = 0.1;   // of the tolerance
constexpr double kShort = 0.05;       // a step cut to this shows that the Hessian is stale

/// Sequential quadratic programming, on the one inequality |x| <= 1. Its multiplier is a ridge.
class Search {
 public:
  Search(Team& team, const BallProblem& problem, double tolerance)
      : team_(team),
        problem_(problem),
        held_(problem.held),
        tolerance_(tolerance),
        curvature_(team) {}

  BallTangent run() {
    Point here = at(inside(to_vector(held_.theta()) / problem_.radius)), best = here;
    size_ = here.x.size();
    for (int step = 0, age = 0, hessians = 0; step < kMostSteps; ++step, ++age) {
      if (here.floor() > best.floor()) best = here;
      if (here.value - best.floor() <= tolerance_) break;
      if (step == 0 && !problem_.hessian.empty())
        factor();
      else if (step == 0 || (age >= kStepsPerHessian && hessians < kMostHessians))
        measure(here), age = 0, ++hessians;
      Vector white = aim(here);
      for (int tries = 0; tries < kMostCuts && drifted(); ++tries) factor(), white = aim(here);
      const Vector way = curvature_.unwhiten(white);
      double length = 1;
      Point next = at(inside(here.x + way));
      for (int cuts = 0; cuts < kMostCuts && !(next.value < here.value); ++cuts)
        next = at(inside(here.x + (length /= 3) * way));
      if (!(next.value < here.value) && age == 0 && hessians > 0) break;
      if (length < kShort) age = kStepsPerHessian;
      if (!(next.value < here.value)) continue;
      const Vector moved = next.x - here.x;
      curvature_.update(length * white, next.gradient - here.gradient + ridge_ * moved,
                        tuning::newton::kKeptIfConvex);
      here = std::move(next);
    }
    best = at(best.x, true);
    return {to_list(best.x), to_list(best.gradient), best.value};
  }

 private:
  struct Point {
    Vector x, gradient;
    double value;
    std::vector<double> scores, slopes;

    /// The least of its tangent over the ball.
    double floor() const { return value - gradient.dot(x) - gradient.norm(); }
  };

  static Vector inside(const Vector& x) { return x / std::max(x.norm(), 1.0); }

  /// The function at these scores. With `below`, each kink is a line that never exceeds it.
  double of_scores(const std::vector<double>& scores, bool below,
                   std::vector<double>& slopes) const {
    const std::size_t count = held_.sample().size();
    std::vector<double> y(count, 0.0), pulls = y;
    slopes.assign(scores.size(), 0.0);
    for (const auto& [index, weights] : problem_.weights) {
      const LossOutput loss = held_.loss(index, scores, {kKink, kKink, 1, below});
      for (std::size_t r = 0; r < count; ++r) y[r] += weights[r] * loss.value[r];
      for (std::size_t first = 0; first < slopes.size(); first += count) {
        for (std::size_t r = 0; r < count; ++r)
          slopes[first + r] += weights[r] * loss.slope[first + r];
      }
    }
    const double share = 1 / problem_.unit / static_cast<double>(problem_.rows.size());
    double total = 0;
    for (std::size_t i = 0; i < problem_.rows.size(); ++i) {
      const auto [term, pull] = problem_.wealth.at(i, y[problem_.rows[i]]);
      total += term, pulls[problem_.rows[i]] = share * pull;
    }
    for (std::size_t first = 0; first < slopes.size(); first += count) {
      for (std::size_t r = 0; r < count; ++r) slopes[first + r] *= pulls[r];
    }
    return share * total;
  }

  Point at(Vector x, bool below = false) const {
    team_.poll();
    Point point{std::move(x), {}, 0, {}, {}};
    point.scores = held_.scores(to_list(problem_.radius * point.x));
    point.value = of_scores(point.scores, below, point.slopes);
    point.gradient = problem_.radius * to_vector(held_.gradient(point.slopes));
    return point;
  }

  /// Each row's curvature, by a difference of its slopes.
  void measure(const Point& here) {
    const std::size_t count = held_.sample().size(), size = here.scores.size();
    std::vector<double> curvatures, slopes;
    for (std::size_t first = 0; first < size; first += count) {
      std::vector<double> scores = here.scores;
      for (std::size_t r = 0; r < count; ++r) scores[first + r] += kDifference;
      of_scores(scores, false, slopes);
      for (std::size_t i = 0; i < size; ++i) {
        const double bend =
            std::pow(problem_.radius, 2) * (slopes[i] - here.slopes[i]) / kDifference;
        curvatures.push_back(size == count ? std::max(bend, 0.0) : bend);
      }
    }
    problem_.hessian = held_.hessian(curvatures);
    factor();
  }

  double wanted_ridge() const { return std::max(ridge_, kLeastRidge * tolerance_); }
  bool drifted() const {
    return std::abs(std::log(wanted_ridge() / factored_)) > std::log(kRidgeDrift);
  }
  void factor() {
    curvature_.reset(problem_.hessian, Vector::Constant(size_, factored_ = wanted_ridge()));
  }

  /// Sets the ridge at which the model's step ends on the sphere, and returns that step in white
  /// coordinates.
  Vector aim(const Point& here) {
    Matrix both(2, here.x.size());
    both << here.gradient.transpose(), here.x.transpose();
    const Matrix white = curvature_.whiten(both);
    // The step is -(a + ridge b), so the new point's squared length is a quadratic in the ridge.
    const Vector free = here.x - curvature_.unwhiten(white.row(0)),
                 b = curvature_.unwhiten(white.row(1));
    const double along = free.dot(b), squares = std::max(b.squaredNorm(), 1e-300),
                 excess = free.squaredNorm() - 1;
    const double room = along * along - squares * excess;
    // If no ridge reaches the sphere, the factor's own is too slight.
    ridge_ = excess <= 0             ? 0
             : room > 0 && along > 0 ? (along - std::sqrt(room)) / squares
                                     : 2 * kRidgeDrift * factored_;
    return -(white.row(0) + ridge_ * white.row(1)).transpose();
  }

  Team& team_;
  const BallProblem& problem_;
  const HeldOutRisk& held_;
  double tolerance_, ridge_ = 0, factored_ = 0;
  Eigen::Index size_ = 0;
  Curvature curvature_;
};

}  // namespace

std::pair<double, double> LogWealth::at(std::size_t row, double y) const {
  if (kind == Kind::chord) {
    const double start = 1 + bet * offset[row], top = knot[row];
    const double slope = top > 0 ? std::log1p(bet * top / start) / top : 0;
    return {std::log(start) + slope * y, slope};
  }
  const double loss = y / weight[row], edge = knot[row];
  const double wealth = 1 + bet * (weight[row] * std::min(loss, edge) + offset[row]);
  if (loss <= edge) return {std::log(wealth), bet / wealth};
  // The margin is what the loss is a rising function of, and the steepness that function's slope.
  const bool logistic = kind == Kind::log_loss;
  const auto steepness = [=](double l) { return logistic ? -std::expm1(-l) : 2 * std::sqrt(l); };
  const auto margin = [=](double l) {
    return logistic ? l + std::log(steepness(l)) : std::sqrt(l);
  };
  const double pull = bet / wealth * steepness(edge);
  return {std::log(wealth) + weight[row] * pull * (margin(loss) - margin(edge)),
          pull / steepness(loss)};
}

BallTangent lowest_tangent(const BallProblem& problem, double tolerance) {
  const std::size_t count = problem.held.sample().size();
  bool fits = problem.wealth.offset.size() == problem.rows.size();
  for (const auto& [index, weights] : problem.weights) fits &= weights.size() == count;
  for (const std::size_t row : problem.rows) fits &= row < count;
  if (!fits) fail("The weights, the rows and their wealth do not match.");
  BallTangent found;
  Team::open({}, 0, [&](Team& team) { found = Search(team, problem, tolerance).run(); });
  return found;
}

}  // namespace dualfit::detail
