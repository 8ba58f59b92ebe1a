#include "solve/level_qp.hpp"

#include <cmath>

#include "simd/dispatch.hpp"
#include "solve/curvature.hpp"

namespace dualfit::detail {
namespace {

/// A soft penalty finds the active rows in few steps, and a stiff one then finishes in few rounds.
constexpr double kFirstStiffness = 1e2, kStiffening = 100, kMostStiffness = 1e10;
constexpr int kMostRounds = 12, kMostSteps = 60, kMostBisections = 50;
constexpr double kShareOfStep = 1e-9, kRounding = 1e-14;  // the most that a row may be missed by
constexpr double kLeastLength = 1e-5;                     // of a row, beside the longest

class Solver {
 public:
  Solver(Team& team, const LevelProgram& program)
      : team_(team),
        qp_(program),
        lengths_(qp_.lengths.cwiseMax(kLeastLength * qp_.lengths.maxCoeff() + kRounding)),
        step_(Vector::Zero(qp_.g.size())),
        multipliers_(clipped(qp_.start)) {}

  QuadraticSolution run() {
    double stiffness = kFirstStiffness;
    for (int round = 0; round < kMostRounds; ++round) {
      penalties_ = stiffness * lengths_.cwiseAbs2().cwiseInverse();
      const Vector next = minimise();
      const double missed =
          (next - multipliers_).cwiseProduct(lengths_).lpNorm<Eigen::Infinity>() / stiffness;
      multipliers_ = next;
      if (!(missed > kShareOfStep * step_.norm() + kRounding)) break;
      stiffness = std::min(stiffness * kStiffening, kMostStiffness);
    }
    return {step_, multipliers_};
  }

 private:
  Vector clipped(const Vector& pulls) const {
    return pulls.cwiseMax(qp_.lower).cwiseMin(qp_.upper);
  }
  /// For each row: -1 or 1 if its multiplier is held at a bound, and else 0.
  Vector sides(const Vector& pulls) const {
    return (pulls.array() <= qp_.lower.array())
        .select(-1.0, (pulls.array() >= qp_.upper.array()).cast<double>());
  }

  /// Moves the step to the minimum of the augmented Lagrangian, and returns the multipliers there.
  Vector minimise() {
    Vector pulls = multipliers_ + penalties_.cwiseProduct(qp_.c + qp_.b * step_);
    for (int count = 0; count < kMostSteps; ++count) {
      team_.poll();
      const Vector before = sides(pulls);
      const Vector way = -solved((before.array() == 0).select(penalties_, 0),
                                 step_ + qp_.g + qp_.b.combined(clipped(pulls)));
      const Vector moves = qp_.b * way, speeds = penalties_.cwiseProduct(moves);
      const bool same_piece = sides(pulls + speeds) == before;
      const double length = same_piece ? 1 : best_length(way, pulls, moves, speeds);
      step_ += length * way, pulls += length * speeds;
      if (same_piece || length == 0) break;
    }
    return clipped(pulls);
  }

  /// Where the slope along `way`, which rises, passes 0.
  double best_length(const Vector& way, const Vector& pulls, const Vector& moves,
                     const Vector& speeds) const {
    const double start = way.dot(step_ + qp_.g), rise = way.squaredNorm();
    const auto slope = [&](double length) {
      return start + length * rise +
             moves.dot((pulls + length * speeds).cwiseMax(qp_.lower).cwiseMin(qp_.upper));
    };
    double low = 0, high = 1;
    if (!(slope(low) < 0)) return 0;
    for (int count = 0; count < kMostBisections && slope(high) < 0; ++count) low = high, high *= 2;
    for (int count = 0; count < kMostBisections && high - low > 1e-4 * high; ++count)
      (slope((low + high) / 2) < 0 ? low : high) = (low + high) / 2;
    return high;  // past any corner that stopped it, so that the next step knows of that row
  }

  /// I + B' diag(weights) B over the rows of one level, factored. Its levels' block is diagonal.
  Curvature narrow_part(const Vector& weights) const {
    const Jacobian& b = qp_.b;
    const Eigen::Index n = b.others.cols(), size = step_.size();
    Buffer<double> sums(b.levels.entries(size), 0.0);
    Eigen::Map<Matrix> coupling(sums.data() + n * n, b.levels.count, n);
    Matrix rows(b.others.rows(), n);
    int count = 0;
    for (Eigen::Index i = 0; i < weights.size(); ++i) {
      if (weights[i] == 0) continue;
      rows.row(count++) = std::sqrt(weights[i]) * b.others.row(i);
      coupling.row(b.level[i]) += weights[i] * b.own[i] * b.others.row(i);
      sums[size * n + b.level[i]] += weights[i] * b.own[i] * b.own[i];
    }
    const int width = static_cast<int>(n);
    simd::kernels().dual.multiply(
        {width, width, count, rows.data(), 1, n, rows.data(), n, sums.data(), n, false});
    Curvature factored(team_);
    factored.reset(sums, Vector::Ones(size), b.levels);
    return factored;
  }

  /// Solves (I + B' diag(weights) B) x = right. Wide rows come in by Woodbury's identity.
  Vector solved(Vector weights, const Vector& right) const {
    std::vector<Vector> wide;
    for (std::size_t w = 0; w < qp_.b.wide.size(); ++w) {
      const double weight = std::exchange(weights[qp_.b.wide[w].first], 0);
      if (weight > 0) wide.push_back(std::sqrt(weight) * qp_.b.wide_row(w));
    }
    const Curvature narrow = narrow_part(weights);
    const Vector white = narrow.whiten(right.transpose()).row(0);
    if (wide.empty()) return narrow.unwhiten(white);
    Matrix rows = Matrix::Zero(round_up(count_of(wide), simd::kPad), right.size());
    for (int w = 0; w < count_of(wide); ++w) rows.row(w) = wide[w];
    rows = narrow.whiten(rows);
    const Matrix products = rows.lazyProduct(rows.transpose());
    Curvature inner(team_);
    inner.reset({products.data(), products.data() + products.size()}, Vector::Ones(rows.rows()));
    const Vector shares = inner.unwhiten(inner.whiten((rows * white).transpose()).row(0));
    return narrow.unwhiten(white - rows.transpose() * shares);
  }

  Team& team_;
  const LevelProgram& qp_;
  Vector lengths_, step_, multipliers_, penalties_;
};

}  // namespace

QuadraticSolution solve(Team& team, const LevelProgram& program) {
  return Solver(team, program).run();
}

}  // namespace dualfit::detail
