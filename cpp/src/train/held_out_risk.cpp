#include "train/held_out_risk.hpp"

#include <cmath>

#include "base/ranges.hpp"
#include "base/text.hpp"
#include "evaluate/gram.hpp"
#include "model/record.hpp"
#include "simd/dispatch.hpp"
#include "solve/tuning.hpp"

namespace dualfit::detail {
namespace {

constexpr std::size_t kBlocksPerTask = 32, kHessianTasks = 4;
constexpr std::size_t kLargeHessian = 400;  // from here on, dense rows are sampled

/// Lists the expression's losses, and returns its gain.
double describe(const Plan& plan, const Expression& expression, Risk& risk) {
  double gain = expression.form.auxiliaries.empty() ? 0 : kInfinity;
  for (const Term& term : expression.form.means) {
    const Mean& mean = plan.means[term.index];
    if (risk.losses.empty()) risk.cells = mean.cells;
    risk.plain &= mean.cells == risk.cells;
    risk.losses.emplace_back(mean.loss, term.weight);
    gain += std::abs(term.weight);
  }
  for (const Expression::Maximum& maximum : expression.maxima) {
    double most = 0;
    for (const Expression& piece : maximum.pieces)
      most = std::max(most, describe(plan, piece, risk));
    gain += maximum.weight * most;
  }
  return gain;
}

Risk risk_of(const Plan& plan, const Expression& expression, const Line& line) {
  Risk risk{line.name, line.constraint, {}, expression.form.constant, true, {}, 0};
  risk.gain = describe(plan, expression, risk);
  risk.plain &= expression.maxima.empty() && std::isfinite(risk.gain) && !risk.losses.empty();
  return risk;
}

}  // namespace

template <class Visit>
Buffer<double> HeldOutRisk::each_block(std::size_t length, const Visit& visit) const {
  Buffer<double> total(length, 0.0);
  const std::size_t blocks = divide_up(sample_.size(), kBlockRows);
  Team::open(resources_, ModelAccess::predictor(model_).work(design_), [&](Team& team) {
    PerWorker<FeatureWorkspace> workspaces(team);
    const auto add_block = [&](std::size_t b, int worker, double* sums) {
      const RowList rows = block_of(b, sample_.size());
      visit(rows, features_->read(rows, 0, workspaces[worker]), sums);
    };
    sum_blocks(team, blocks, kBlocksPerTask, length, total.data(), add_block);
  });
  return total;
}

HeldOutRisk::HeldOutRisk(Model model, Dataset data, Resources resources)
    : model_(std::move(model)),
      resources_(std::move(resources)),
      sample_(std::move(data), model_.task(), resources.threads),
      design_(*ModelAccess::predictor(model_).encoding, sample_),
      planned_(sample_, model_.task(), design_.encoding(), model_.specification().objective,
               model_.specification().constraints, Purpose::evaluation,
               ModelAccess::predictor(model_).offsets) {
  const Predictor& predictor = ModelAccess::predictor(model_);
  targets_.resize(sample_.size());
  Team::open(resources_, predictor.work(design_), [&](Team& team) {
    each_range(team, sample_.size(), [this](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) targets_[i] = sample_.target(i);
    });
    design_.remember(team, family_of(predictor.architecture)->single_precision());
    features_.emplace(design_, planned_.views, predictor.features, predictor.features->basis(team));
    if (features_->basis()) features_->remember(team);
  });
}

std::vector<Risk> HeldOutRisk::risks() const {
  std::vector<Risk> all = {risk_of(plan(), plan().objective, {})};
  for (const Entry& entry : plan().entries) {
    if (entry.kind == Entry::Kind::empty) continue;
    all.push_back(risk_of(plan(), entry.value, entry.line));
    if (entry.kind != Entry::Kind::plain) all.back().gain = kInfinity;
  }
  return all;
}

std::vector<double> HeldOutRisk::members(const std::vector<int>& cells) const {
  std::vector<double> chosen(planned_.partition.cells.rows.size(), 0.0), rows;
  for (int cell : cells) chosen.at(cell) = 1;
  for (std::int32_t cell : planned_.partition.cell_of) rows.push_back(chosen[cell]);
  return rows;
}

std::vector<double> HeldOutRisk::theta() const {
  const std::vector<double>& heads = ModelAccess::predictor(model_).heads;
  if (!features_->basis()) return heads;
  std::vector<double> theta(model_.outputs() * features_->width());
  for (std::size_t k = 0; k < model_.outputs(); ++k)
    features_->basis()->to_theta(&heads[k * features_->head_width()],
                                 &theta[k * features_->width()]);
  return theta;
}

std::vector<double> HeldOutRisk::feature_norms() const {
  std::vector<double> norms(sample_.size());
  each_block(0, [&](RowList rows, simd::Rows<double> x, double*) {
    Block<double> changed;
    if (features_->basis()) x = features_->basis()->transform(x, changed);
    for (int r = 0; r < x.count; ++r) {
      double squares = 0;
      for (int f = 0; f < x.stride; ++f) squares += std::pow(x.dense[r * x.stride + f], 2);
      for (int e = x.sparse.start[r]; e < x.sparse.start[r + 1]; ++e)
        squares += std::pow(x.sparse.value[e], 2);
      norms[rows[r]] = std::sqrt(squares);
    }
  });
  return norms;
}

std::vector<double> HeldOutRisk::scores(const std::vector<double>& theta) const {
  if (theta.size() != model_.outputs() * features_->width()) fail("theta has the wrong length.");
  const int outputs = ModelAccess::predictor(model_).outputs();
  const std::vector<double> heads = features_->heads(theta.data(), outputs);
  std::vector<double> all(outputs * sample_.size());
  each_block(0, [&](RowList rows, const simd::Rows<double>& x, double*) {
    for (std::size_t k = 0; k < model_.outputs(); ++k)
      simd::kernels().score(x, &heads[k * features_->head_width()],
                            &all[k * sample_.size() + rows.first]);
  });
  return all;
}

std::vector<double> HeldOutRisk::gradient(const std::vector<double>& slopes) const {
  if (slopes.size() != model_.outputs() * sample_.size()) fail("slopes has the wrong length.");
  const auto add_block = [&](RowList rows, const simd::Rows<double>& x, double* sums) {
    for (std::size_t k = 0; k < model_.outputs(); ++k) {
      simd::kernels().scatter(x, x.count, nullptr, nullptr,
                              &slopes[k * sample_.size() + rows.first],
                              sums + k * features_->head_width(), 0);
    }
  };
  Buffer<double> total = each_block(ModelAccess::predictor(model_).heads.size(), add_block);
  std::vector<double> gradient(model_.outputs() * features_->width());
  features_->pull_back(total.data(), static_cast<int>(model_.outputs()), 1, 0, gradient.data(), 0);
  return gradient;
}

Buffer<double> HeldOutRisk::hessian(const std::vector<double>& curvatures) const {
  const Shape shape{ModelAccess::predictor(model_).outputs(), features_->width(), 0};
  const std::size_t size = shape.size(), count = sample_.size(),
                    blocks = divide_up(count, kBlockRows);
  Request request;
  request.rough = true;
  request.diagonal = size > tuning::newton::kMostFactored;
  if (size > kLargeHessian && features_->head_width() == features_->features()->layout().stride)
    request.share =
        tuning::newton::kFewestDraws * static_cast<double>(size) / static_cast<double>(count);
  Buffer<double> total(request.diagonal ? size : size * size, 0.0);
  Team::open(resources_, ModelAccess::predictor(model_).work(design_), [&](Team& team) {
    const std::size_t tasks = std::min(blocks, kHessianTasks);
    team.sum(tasks, total.size(), total.data(), [&](std::size_t task, int worker, double* sum) {
      Gram gram;
      FeatureWorkspace workspace;
      gram.start(shape, *features_, request, sum);
      for (std::size_t b = task; b < blocks; b += tasks) {
        team.poll(worker);
        const RowList rows = block_of(b, count);
        std::vector<double> own;
        const std::size_t next = request.diagonal ? (shape.outputs + 1) * count : count;
        for (std::size_t first = rows.first; first < curvatures.size(); first += next)
          own.insert(own.end(), &curvatures[first], &curvatures[first] + rows.count);
        gram.add(features_->read(rows, 0, workspace), own.data(), b);
      }
      gram.flush();
    });
  });
  if (!request.diagonal) Gram::mirror(shape, total.data());
  return total;
}

LossOutput HeldOutRisk::loss(int index, const std::vector<double>& scores,
                             const Smoothing& smoothing) const {
  if (scores.size() != model_.outputs() * sample_.size()) fail("scores has the wrong length.");
  LossInput input;
  input.count = count_of(targets_), input.outputs = ModelAccess::predictor(model_).outputs();
  input.scores = input.other = scores.data(), input.targets = targets_.data();
  input.smoothing = smoothing, input.order = Order::slope;
  LossOutput output;
  plan().losses.at(index).evaluate(input, output);
  return output;
}

}  // namespace dualfit::detail
