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
/// Random directions estimate a row's leverage to sqrt(2 / their number), and the errors average
/// out.
constexpr int kFewestProbes = 2 * simd::kPanel;
constexpr double kCheapProducts = 3e8;

/// Steps v whose sum of vv' is the inverse of the Lagrangian's Hessian: exactly, or on average
/// where that would take too many. They are heads, by output, and then by panel, feature and step.
std::vector<Buffer<double>> probes(const SmoothProblem& problem, const FeatureRows& features,
                                   const Outcome& fitted, const Smoothing& smoothing) {
  const Evaluator& rows = problem.context.rows;
  const int size = rows.shape().size(), outputs = rows.shape().outputs;
  Request request = problem.fitting_request();
  request.order = Order::curvature, request.smoothing = smoothing;
  const Linearization at = problem.at(to_vector(fitted.iterate.point), nullptr, request,
                                      to_vector(fitted.iterate.multipliers));
  Curvature curvature(problem.context.team);
  const Vector unused = (problem.metric.array() == 0).cast<double>();
  curvature.reset(at.sums.curvature, problem.ridge + unused + kDamping * problem.metric,
                  request.levels, request.by_output ? rows.shape().width : 0);

  const double cheap = kCheapProducts / static_cast<double>(rows.count()) / rows.costs().gradient;
  const int count =
      static_cast<int>(std::min<double>(size, std::max<double>(kFewestProbes, cheap)));
  const std::ptrdiff_t width = features.head_width();
  std::vector<Buffer<double>> all(outputs,
                                  Buffer<double>(round_up(count, simd::kPanel) * width, 0.0));
  problem.context.team.run(count, [&](std::size_t p, int) {
    Vector white = Vector::Unit(size, static_cast<Eigen::Index>(p));
    for (int i = 0; count < size && i < size; ++i)
      white[i] = (mix(mix(0, p), i) % 2 ? 1 : -1) / std::sqrt(count);
    const std::vector<double> heads = features.heads(curvature.unwhiten(white).data(), outputs);
    for (std::size_t i = 0; i < heads.size(); ++i)
      all[i / width][(p / simd::kPanel * width + i % width) * simd::kPanel + p % simd::kPanel] =
          heads[i];
  });
  return all;
}

/// For each pair of outputs, a run of the rows' a' inverse(H) a.
std::vector<double> quadratic_forms(const simd::Rows<double>& x, int width,
                                    const std::vector<Buffer<double>>& probes,
                                    Buffer<double>& moves) {
  using simd::kPanel;
  const int outputs = count_of(probes), run = x.count * kPanel;
  std::vector<double> forms(outputs * outputs * x.count, 0.0);
  moves.resize(outputs * run);
  for (std::size_t first = 0; first < probes[0].size(); first += width * kPanel) {
    for (int k = 0; k < outputs; ++k) {
      double* own = &moves[k * run];
      simd::kernels().dual.multiply({x.count, kPanel, x.stride, x.dense, x.stride, 1,
                                     &probes[k][first], kPanel, own, kPanel, false});
      simd::kernels().add_sparse(x.sparse, &probes[k][first], {own, kPanel, x.count});
    }
    using Moves = Eigen::Map<const Eigen::Matrix<double, kPanel, 1>>;
    for (int pair = 0; pair < outputs * outputs; ++pair) {
      const double *a = &moves[pair / outputs * run], *b = &moves[pair % outputs * run];
      for (int r = 0; r < x.count; ++r)
        forms[pair * x.count + r] += Moves(a + r * kPanel).dot(Moves(b + r * kPanel));
    }
  }
  return forms;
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
  const std::vector<Buffer<double>> steps = probes(problem, features, fitted, smoothing);
  const std::vector<double> weights = problem.weights(to_vector(fitted.iterate.multipliers));

  struct Workspace {
    FeatureWorkspace features;
    Buffer<double> moves;
  };
  PerWorker<Workspace> workspaces(team);
  const Partition& partition = setup.planned->partition;
  const Membership membership(plan, partition.cells.rows.size());
  scores.each(team, [&](RowList rows, int worker) {
    BlockLosses losses(setup.sample, partition, membership);
    Workspace& workspace = workspaces[worker];
    const simd::Rows<double> x = features.read(rows, 0, workspace.features);
    std::vector<double> slope(outputs * rows.count), curvature(outputs * slope.size()),
        move(outputs);
    losses.start(rows, outputs, smoothing, Order::curvature);
    expand_rows(plan, weights, {scores.of(rows), nullptr, nullptr, fitted.values().auxiliaries},
                losses, rows.count, slope, curvature);
    const std::vector<double> forms =
        quadratic_forms(x, features.head_width(), steps, workspace.moves);
    for (int r = 0; r < rows.count; ++r)
      move_row(outputs, rows.count, &slope[r], &curvature[r], &forms[r], scores.of(rows) + r, move);
  });
}

}  // namespace dualfit::detail
