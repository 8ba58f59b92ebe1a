#include "train/scores/leave_one_out.hpp"

#include <cmath>

#include "evaluate/pooled_evaluator.hpp"
#include "solve/curvature.hpp"
#include "solve/smooth_problem.hpp"
#include "solve/tuning.hpp"

namespace dualfit::detail {
namespace {

constexpr double kDamping = 1e-7;
constexpr double kMostLeverage = 0.9;  // nearer to 1, one step is no guide

/// The inverse of the Lagrangian's Hessian, or one row with that of its diagonal.
Matrix inverse_hessian(const SmoothProblem& problem, const Outcome& fitted,
                       const Smoothing& smoothing) {
  Request request;
  request.order = Order::curvature, request.smoothing = smoothing;
  const Eigen::Index n = problem.metric.size();
  request.diagonal = n > tuning::newton::kMostFactored;
  const Linearization at = problem.at(to_vector(fitted.iterate.point), nullptr, request,
                                      to_vector(fitted.iterate.multipliers));
  Curvature curvature(problem.context.team);
  const Vector unused = (problem.metric.array() == 0).cast<double>();
  curvature.reset(at.sums.curvature, problem.ridge + unused + kDamping * problem.metric);
  if (request.diagonal) return curvature.whiten(Matrix::Ones(1, n)).cwiseAbs2();
  const Matrix white = curvature.whiten(Matrix::Identity(n, n)), turned = white.transpose();
  Matrix inverse(n, n);
  const int size = static_cast<int>(n);
  simd::kernels().dual.multiply(
      {size, size, size, white.data(), n, 1, turned.data(), n, inverse.data(), n, false});
  return inverse;
}

/// For each row, a' block a, where the block of `inverse` starts at (first, second).
void quadratic_forms(const simd::Rows<double>& x, const Matrix& inverse, int first, int second,
                     Buffer<double>& products, double* out) {
  const std::ptrdiff_t n = inverse.cols();
  const bool diagonal = inverse.rows() == 1;
  const double* block = inverse.data() + (diagonal ? first : first * n + second);
  products.resize(x.count * x.stride);
  if (!diagonal)
    simd::kernels().dual.multiply({x.count, x.stride, x.stride, x.dense, x.stride, 1, block, n,
                                   products.data(), x.stride, false});
  const double* mirror = inverse.data() + (diagonal ? 0 : second * n + first);
  for (int r = 0; r < x.count; ++r) {
    const double *dense = x.dense + r * x.stride, *product = &products[r * x.stride];
    const int begin = x.sparse.start[r], end = x.sparse.start[r + 1];
    double sum = 0;
    for (int j = 0; j < x.stride; ++j)
      sum += dense[j] * (diagonal ? block[j] * dense[j] : product[j]);
    for (int e = begin; e < end; ++e) {
      const std::ptrdiff_t i = x.sparse.index[e];
      double along = diagonal ? block[i] * x.sparse.value[e] : 0;
      for (int j = 0; !diagonal && j < x.stride; ++j)
        along += (block[i * n + j] + mirror[i * n + j]) * dense[j];
      for (int f = begin; !diagonal && f < end; ++f)
        along += block[i * n + x.sparse.index[f]] * x.sparse.value[f];
      sum += x.sparse.value[e] * along;
    }
    out[r] = diagonal && first != second ? 0 : sum;
  }
}

/// Each row's part in the Lagrangian, to second order in its scores.
void expand_rows(const Plan& plan, const std::vector<double>& weights, const BlockScores& at,
                 BlockLosses& losses, int count, std::vector<double>& slope,
                 std::vector<double>& curvature) {
  for (int l = 0; l < count_of(plan.losses); ++l) {
    if (plan.losses[l].is(LossType::two_views) || !losses.evaluate(l, plan.losses[l], at)) continue;
    const double* weight = losses.row_weights(weights.data());
    for (auto [to, from] :
         {std::pair(&slope, &losses.loss.slope), std::pair(&curvature, &losses.loss.curvature)}) {
      for (std::size_t first = 0; first < to->size(); first += count) {
        for (int r = 0; r < count; ++r) (*to)[first + r] += weight[r] * (*from)[first + r];
      }
    }
  }
}

/// With a row's slopes u, curvature W and forms G, its scores move by Gu / (1 - its leverage).
void move_row(int outputs, int count, const double* u, const double* w, const double* g,
              double* scores, std::vector<double>& move) {
  double along = 0, curved = 0;
  for (int k = 0; k < outputs; ++k) {
    move[k] = 0;
    for (int l = 0; l < outputs; ++l) move[k] += g[(k * outputs + l) * count] * u[l * count];
    along += move[k] * u[k * count];
  }
  for (int k = 0; k < outputs; ++k) {
    for (int l = 0; l < outputs; ++l) curved += move[k] * w[(k * outputs + l) * count] * move[l];
  }
  const double leverage = along > 0 ? std::clamp(curved / along, 0.0, kMostLeverage) : 0;
  for (int k = 0; k < outputs; ++k) scores[k * count] += move[k] / (1 - leverage);
}

}  // namespace

void leave_one_out(Team& team, const Setup& setup, const Plan& plan, const Outcome& fitted,
                   double width, ScoreTable& scores) {
  const FeatureRows own(*setup.design, setup.planned->views, fitted.model.features);
  const FeatureRows& features = setup.fixed() ? *setup.fixed() : own;
  const int outputs = setup.outputs();
  PooledEvaluator evaluator(team, plan, setup.planned->partition, features, outputs);
  const Context context{team, evaluator, plan, setup.geometry(features, 0), 0, nullptr};
  const SmoothProblem problem(context, Scope::whole(plan));
  const Smoothing smoothing{tuning::kFirstKink, tuning::kFirstKink, width};
  const Matrix inverse = inverse_hessian(problem, fitted, smoothing);
  const std::vector<double> weights = problem.weights(to_vector(fitted.iterate.multipliers));

  struct Workspace {
    FeatureWorkspace features;
    Block<double> turned;
    Buffer<double> products;
  };
  PerWorker<Workspace> workspaces(team);
  const Partition& partition = setup.planned->partition;
  const Membership membership(plan, partition.cells.rows.size());
  scores.each(team, [&](RowList rows, int worker) {
    BlockLosses losses(setup.sample, partition, membership);
    Workspace& workspace = workspaces[worker];
    simd::Rows<double> x = features.read(rows, 0, workspace.features);
    if (features.basis()) x = features.basis()->transform(x, workspace.turned);
    std::vector<double> slope(outputs * rows.count), curvature(outputs * slope.size()),
        forms(curvature), move(outputs);
    losses.start(rows, outputs, smoothing, Order::curvature);
    expand_rows(plan, weights, {scores.of(rows), nullptr, nullptr, fitted.values().auxiliaries},
                losses, rows.count, slope, curvature);
    for (int k = 0; k < outputs; ++k) {
      for (int l = 0; l <= k; ++l) {
        double* form = &forms[(k * outputs + l) * rows.count];
        quadratic_forms(x, inverse, k * features.width(), l * features.width(), workspace.products,
                        form);
        if (l < k) std::copy_n(form, rows.count, &forms[(l * outputs + k) * rows.count]);
      }
    }
    for (int r = 0; r < rows.count; ++r)
      move_row(outputs, rows.count, &slope[r], &curvature[r], &forms[r], scores.of(rows) + r, move);
  });
}

}  // namespace dualfit::detail
