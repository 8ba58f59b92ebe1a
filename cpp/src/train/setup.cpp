#include "train/setup.hpp"

#include <cmath>

#include "base/text.hpp"
#include "certify/declared.hpp"
#include "model/record.hpp"
#include "plan/amounts.hpp"
#include "plan/compile.hpp"
#include "plan/grammar.hpp"
#include "plan/unit_weights.hpp"
#include "solve/walls.hpp"
#include "train/columns.hpp"
#include "train/shapes.hpp"

namespace dualfit::detail {
namespace {

constexpr std::size_t kMostClasses = 1000;

const Task& checked(const Task& task, const Family& family) {
  if (task.classes.size() == 1) {
    fail("y has only one class, ", literal(task.classes[0]),
         ". A classifier needs rows of at least two.");
  }
  if (task.classes.size() > kMostClasses) {
    fail("y has ", task.classes.size(), " different values, and a classifier takes at most ",
         kMostClasses,
         ". For a quantity such as a price, use ConstrainedRegressor; or merge them.");
  }
  if (task.positive >= count_of(task.classes))
    fail("The positive class, ", task.positive, ", is not one of the classes.");
  family.check();
  return task;
}

/// Those of a threshold that the user has fixed.
std::vector<double> fixed_offsets(const Specification& specification, const Family& family) {
  const Task& task = specification.task;
  const double threshold = specification.threshold.value_or(0.5);
  if (threshold == 0.5) return {};
  if (!(threshold > 0 && threshold < 1))
    fail("threshold must be 'auto', or a probability between 0 and 1, got ", threshold, ".");
  if (task.classes.size() != 2)
    fail("threshold=", threshold,
         " needs two classes. With more, it is 'auto', or 0.5 for the most probable class.");
  if (!family.intercept())
    fail("threshold=", threshold,
         " becomes part of the intercept, so it needs fit_intercept=True.");
  return {(task.positive == 0 ? -1 : 1) * std::log(threshold / (1 - threshold))};
}

}  // namespace

Planned::Planned(const Sample& sample, const Task& task, const Encoding& encoding,
                 const std::optional<Measure>& objective,
                 const std::vector<Constraint>& constraints, Purpose purpose,
                 const std::vector<double>& offsets)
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
  check_amounts(sample, partition, plan, purpose);
  if (purpose == Purpose::training && has_log_link(task) && !(targets.mean > 0))
    fail("The log link predicts positive numbers, but the mean of y is ", targets.mean, ".");
  count_columns(encoding, constraints, plan);
  weigh_units(sample, partition, plan);
  plan.set_offsets(offsets);
  for (const ViewOf& view : plan.views)
    views.emplace_back(encoding, view.column, view.value, view.step);
}

Setup::Setup(Specification given, Dataset data, const Resources& resources)
    : asked(given),
      specification(with_link(std::move(given))),
      family(family_of(specification.model)),
      sample(std::move(data), checked(specification.task, *family), resources.threads) {
  for (const Constraint& constraint : specification.constraints) check(constraint);
  check_shapes(*family, specification.task, specification.constraints);
  check_column_limit(*family, specification.constraints);
  const auto rows = static_cast<double>(sample.size());
  const double preparation = rows * family->preparation_cost();
  const double width = static_cast<double>(sample.table().columns.size());
  Team::open(resources, rows * (20 + width) + preparation, [&](Team& team) {
    encoding =
        std::make_shared<const Encoding>(family->encode(team, sample, specification, warnings));
    design.emplace(*encoding, sample);
    design->remember(team, family->single_precision());
  });
  check_declared(settle({}, specification.declared, specification.task, *encoding), sample);
  planned.emplace(sample, specification.task, *encoding, specification.objective,
                  specification.constraints, Purpose::training,
                  fixed_offsets(specification, *family));
  check_custom_losses();
  TrainingSet set{*design, planned->views, specification, output_scale(), planned->plan.unit, {}};
  if (const auto power = power_of(specification.objective)) {
    const TargetSummary& y = planned->targets;
    set.noise = y.spread * y.spread / std::pow(y.mean > 0 ? y.mean : 1, *power) / set.unit;
  }
  for (int k = 0; k < outputs(); ++k) set.constant_scores.push_back(constant_score(k));
  Team::open(resources, preparation, [&](Team& team) { trainable = family->prepare(team, set); });
  specification.model = family->settings();
  if (sample.all().size() > sample.all().labeled()) {
    for (std::string& warning : design->unseen_levels()) warnings.push_back(std::move(warning));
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
  for (Loss loss : planned->plan.losses) {
    loss.log_link = false;
    if (loss.custom) check_custom(loss, input);
  }
}

double Setup::work() const {
  return static_cast<double>(sample.size()) * (trainable->row_cost() + 50);
}

OutputScale Setup::output_scale() const {
  return {family->intercept() ? planned->targets.score_center : 0, planned->targets.score_spread};
}

Geometry Setup::geometry(const FeatureRows& rows, double body_penalty) const {
  const Layout& layout = rows.layout();
  const double spread = planned->targets.score_spread;
  Geometry geometry{
      layout.energy,          trainable->head_l2(layout), layout.constant, body_penalty, spread, {},
      !encoding->wild.empty()};
  geometry.energy[layout.constant] = family->intercept();
  geometry.l2[layout.constant] = 0;
  if (rows.basis()) {
    geometry.reach = rows.basis()->reach();
  } else if (fixed() && !geometry.wild) {
    for (const double energy : geometry.energy) geometry.reach.push_back(std::sqrt(energy));
  }
  if (auto shapes = ShapeLimit::all(specification.constraints, specification.task); !shapes.empty())
    geometry.walls = std::make_shared<Walls>(rows, std::move(shapes), spread);
  return geometry;
}

double Setup::constant_score(int output) const {
  if (!family->intercept() || specification.task.classes.empty()) return output_scale().center;
  const Cells& cells = planned->partition.cells;
  const auto log_share = [&](int k) {
    double weight = 0;
    for (std::size_t c = 0; c < cells.labels.size(); ++c)
      weight += cells.labels[c] == k ? cells.weights[c] : 0;
    return std::log(std::max(weight / sample.all_weight(), 1e-9));
  };
  return outputs() == 1 ? log_share(1) - log_share(0) : log_share(output) + std::log(outputs());
}

Model Setup::model(const Snapshot& snapshot) const {
  auto predictor = std::make_shared<Predictor>(
      Predictor{specification.task, specification.model, encoding,
                fixed() ? fixed()->features() : snapshot.features,
                fixed() ? fixed()->heads(snapshot.theta.data(), outputs()) : snapshot.theta});
  predictor->clip = clip_of(specification.declared);
  predictor->offsets = snapshot.offsets;
  return ModelAccess::make(std::move(predictor), {specification});
}

}  // namespace dualfit::detail
