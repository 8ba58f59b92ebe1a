#include "train/setup.hpp"

#include <cmath>

#include "base/text.hpp"
#include "model/record.hpp"
#include "plan/compile.hpp"
#include "plan/grammar.hpp"

namespace dualfit::detail {
namespace {

/// Default penalties are fixed priors on the weights, so they fade as 1 / rows. A sigmoid's slope
/// is a quarter of the others', so it needs larger weights to do as much.
double default_l2(const Specification& specification, double rows) {
  const auto* network = std::get_if<MLP>(&specification.model);
  const double prior = !network ? 0.15 : network->activation == "sigmoid" ? 1 : 10;
  // The squared error of a standardised target is steeper than log-loss.
  return (specification.task.classes.empty() ? 3 : 1) * std::min(prior / rows, 0.02);
}

std::optional<double> given_l2(const Architecture& model) {
  return std::visit([](const auto& kind) { return std::optional<double>(kind.l2); }, model);
}

const Specification& checked(const Specification& specification) {
  const Task& task = specification.task;
  if (task.classes.size() == 1) {
    fail("y has only one class, ", literal(task.classes[0]),
         ". A classifier needs rows of at least two.");
  }
  if (task.positive >= count_of(task.classes))
    fail("The positive class, ", task.positive, ", is not one of the classes.");
  if (const auto l2 = given_l2(specification.model); l2 && !(*l2 >= 0 && std::isfinite(*l2))) {
    fail("l2 must be finite and not negative, got ", *l2, ".");
  }
  if (const auto* kernel = std::get_if<Kernel>(&specification.model)) check(*kernel);
  if (const auto* network = std::get_if<MLP>(&specification.model)) check(*network);
  return specification;
}

}  // namespace

Planned::Planned(const Sample& sample, const Task& task, const Encoding& encoding,
                 const std::optional<Measure>& objective,
                 const std::vector<Constraint>& constraints, Purpose purpose)
    : targets(summarise_targets(sample, task)) {
  const Measure goal = objective.value_or(default_objective(task));
  check_objective(goal);
  std::vector<const Measure*> measures = {&goal};
  for (const Constraint& constraint : constraints) {
    check(constraint);
    measures.push_back(&constraint.measure);
  }
  partition = partition_rows(sample, task, measures, purpose);
  plan = compile(goal, constraints, task, targets, partition.cells, purpose);
  for (const ViewOf& view : plan.views) views.emplace_back(encoding, view.column, view.value);
}

Setup::Setup(Specification given, Dataset data, const Resources& resources)
    : specification(std::move(given)),
      sample(std::move(data), checked(specification).task, resources.threads) {
  const auto* linear = std::get_if<Linear>(&specification.model);
  const auto* kernel = std::get_if<Kernel>(&specification.model);
  // Centring is free wherever an intercept, a bias or a distance absorbs it.
  const bool center = linear
                          ? linear->fit_intercept
                          : specification.standardize || !kernel || kernel->kernel != "polynomial";
  const auto rows = static_cast<double>(sample.size());
  const double width = static_cast<double>(sample.table().columns.size());
  Team::open(resources, rows * (20 + width), [&](Team& team) {
    Encoding learnt = learn_encoding(team, sample,
                                     {specification.ignore, specification.impute,
                                      specification.standardize, center, !linear && !kernel},
                                     warnings);
    learnt.constant = !linear || linear->fit_intercept;
    encoding = std::make_shared<const Encoding>(std::move(learnt));
    design.emplace(*encoding, sample);
    linear || kernel ? design->remember<double>(team) : design->remember<float>(team);
  });
  planned.emplace(sample, specification.task, *encoding, specification.objective,
                  specification.constraints, Purpose::training);
  check_custom_losses();
  Team::open(resources, kernel ? 20 * rows * std::min<double>(kernel->rank, rows) : 0,
             [this](Team& team) { prepare_model(team); });
  if (sample.all().size() > sample.all().labeled()) {
    for (std::string& warning : design->unseen_levels()) warnings.push_back(std::move(warning));
  }
}

void Setup::prepare_model(Team& team) {
  // Weights that count rows say how much data there is; weights that sum to 1 do not.
  const double l2 = given_l2(specification.model)
                        .value_or(default_l2(
                            specification, std::max(sample.all_weight(),
                                                    static_cast<double>(sample.all().labeled()))));
  std::visit([l2](auto& kind) { kind.l2 = l2; }, specification.model);
  if (const auto* settings = std::get_if<MLP>(&specification.model)) {
    network.emplace(*settings, encoding->layout, outputs());
    if (const double needed = 24.0 * static_cast<double>(network->size());
        needed > memory_limit()) {
      fail("This network would need about ", bytes_text(needed), " of memory, and there is ",
           bytes_text(memory_limit()), ". Make hidden smaller.");
    }
  } else if (auto* kernel = std::get_if<Kernel>(&specification.model)) {
    const auto features = choose_landmarks(*kernel, *design, specification.seed);
    *kernel = features->settings();
    fixed.emplace(*design, planned->views, features,
                  std::make_shared<const Basis>(team, *features));
    fixed->remember(team);
  } else {
    fixed.emplace(*design, planned->views, std::make_shared<const LinearFeatures>(*encoding));
  }
}

void Setup::check_custom_losses() const {
  const int count = static_cast<int>(std::min<std::size_t>(sample.labeled(), kBlockRows));
  if (count == 0) return;
  const std::uint64_t key = stream(0, Stream::probes);
  std::vector<double> targets(count), scores(count * outputs());
  for (int r = 0; r < count; ++r) targets[r] = sample.target(r * (sample.labeled() / count));
  for (std::size_t i = 0; i < scores.size(); ++i) {
    scores[i] = planned->targets.mean + planned->targets.spread * (6 * uniform(key, i) - 3);
  }
  LossInput input;
  input.count = count, input.outputs = outputs(), input.scores = scores.data(),
  input.targets = targets.data();
  for (const Loss& loss : planned->plan.losses) {
    if (loss.custom) check_custom(loss, input);
  }
}

double Setup::work() const {
  const double row =
      network ? network->cost(design->row_length()) : 4 * fixed->row_length() * outputs();
  return static_cast<double>(sample.size()) * (row + 50);
}

bool Setup::intercept() const {
  return std::visit([](const auto& kind) { return kind.fit_intercept; }, specification.model);
}

double Setup::l2() const {
  return *given_l2(specification.model) *
         (network && specification.task.classes.empty() ? planned->plan.unit : 1);
}

OutputScale Setup::output_scale() const {
  return {intercept() ? planned->targets.mean : 0, planned->targets.spread};
}

Geometry Setup::geometry(const FeatureRows& rows, double body_penalty) const {
  const Layout& layout = rows.features()->layout();
  const double spread = planned->targets.spread;
  Geometry geometry{rows.basis() ? rows.basis()->energy() : layout.energy,
                    std::vector<double>(layout.width, network ? l2() / (spread * spread) : l2()),
                    layout.constant,
                    body_penalty,
                    spread,
                    rows.basis() != nullptr};
  geometry.energy[layout.constant] = intercept();
  geometry.l2[layout.constant] = 0;
  return geometry;
}

double Setup::constant_score(int output) const {
  if (!intercept() || specification.task.classes.empty()) return output_scale().center;
  const Cells& cells = planned->partition.cells;
  const auto log_share = [&](int k) {
    double weight = 0;
    for (std::size_t c = 0; c < cells.labels.size(); ++c)
      weight += cells.labels[c] == k ? cells.weights[c] : 0;
    return std::log(std::max(weight / sample.all_weight(), 1e-9));
  };
  return outputs() == 1 ? log_share(1) - log_share(0) : log_share(output) + std::log(outputs());
}

std::vector<double> Setup::constant_heads() const {
  const Layout& layout = fixed->features()->layout();
  std::vector<double> heads(static_cast<std::size_t>(outputs()) * layout.width, 0.0);
  for (int k = 0; k < outputs(); ++k) heads[k * layout.width + layout.constant] = constant_score(k);
  return heads;
}

Buffer<float> Setup::network_weights() const {
  Buffer<float> weights = initial_weights(*network, specification.seed);
  for (int k = 0; k < outputs(); ++k) {
    weights[network->intercepts_at() + k] =
        static_cast<float>(constant_score(k) - output_scale().center);
  }
  return weights;
}

Model Setup::model(const Snapshot& snapshot) const {
  auto predictor = std::make_shared<Predictor>(
      Predictor{specification.task, specification.model, encoding,
                fixed ? fixed->features() : snapshot.features,
                fixed ? fixed->heads(snapshot.theta.data(), outputs()) : snapshot.theta});
  return ModelAccess::make(std::move(predictor), {specification});
}

}  // namespace dualfit::detail
