#include "plan/means.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "base/text.hpp"
#include "model/predictor.hpp"
#include "plan/grammar.hpp"

namespace dualfit::detail {
namespace {

template <class Keep>
CellList filter(const CellList& cells, Keep keep) {
  CellList kept;
  std::copy_if(cells.begin(), cells.end(), std::back_inserter(kept), keep);
  return kept;
}

/// Of two sorted lists, in time that follows the shorter.
CellList common(const CellList& a, const CellList& b) {
  if (a.size() > b.size()) return common(b, a);
  return filter(a, [&](int cell) { return std::binary_search(b.begin(), b.end(), cell); });
}

auto identity(const Loss& loss) {
  return std::tie(loss.type->evaluate, loss.parameter, loss.of, loss.view, loss.other_view,
                  loss.reference, loss.auxiliary, loss.custom);
}

/// The plain losses of a classifier, or of a regressor.
std::string names_of(unsigned domain) {
  std::vector<std::string> names;
  for (const LossType& type : loss_catalogue()) {
    if (type.is(domain) && type.is(LossType::grows)) names.emplace_back(type.name);
  }
  return join(names);
}

}  // namespace

CellList MeanMaker::select(const Measure& measure, const CellList& among) const {
  CellList kept = measure.conditions.empty() ? among : CellList();
  const CellList* left = &among;
  for (const Condition& condition : measure.conditions) {
    kept = common(*std::exchange(left, &kept), cells_.conditions.at(to_string(condition)));
  }
  if (!measure.true_label) return kept;
  if (task_.classes.empty())
    fail("label= chooses rows by class, which a regressor has none of. Use where=.");
  const int label = find_class(task_, *measure.true_label);
  if (label < 0) refuse_class(task_, *measure.true_label, "label is");
  return filter(kept, [&](int cell) { return cells_.labels[cell] == label; });
}

CellList MeanMaker::labeled(const CellList& among) const {
  return filter(among, [this](int cell) { return cells_.labels[cell] >= 0; });
}

CellList MeanMaker::counted(const Loss& loss, const CellList& rows) const {
  return filter(loss.is(LossType::labeled) ? labeled(rows) : rows, [&](int cell) {
    return !loss.is(cells_.labels[cell] == loss.of ? LossType::negatives : LossType::positives);
  });
}

int MeanMaker::chosen_class(const Measure& measure) const {
  if (measure.of_class) {
    const int of = find_class(task_, *measure.of_class);
    if (of < 0) refuse_class(task_, *measure.of_class, "`of` is");
    return of;
  }
  if (task_.positive >= 0) return task_.positive;
  if (task_.classes.size() == 2) {
    // Between two words, the order of the alphabet may well choose the wrong one.
    if (const Value& later = task_.classes[1]; std::holds_alternative<std::string>(later.data))
      note_once(plan_.notes, concat("The positive class is ", literal(later),
                                    ", since no pos_label names one."));
    return 1;
  }
  fail(measure.name, " concerns one class, and there are ", task_.classes.size(),
       ". Name it: ", measure.name, "(of=", literal(task_.classes.back()), ").");
}

int MeanMaker::view(const std::string& column, const Value& value, double step) {
  for (int v = 0; v < count_of(plan_.views); ++v) {
    const ViewOf& known = plan_.views[v];
    if (known.column == column && known.value.data == value.data && known.step == step)
      return v + 1;
  }
  plan_.views.push_back({column, value, step});
  return count_of(plan_.views);
}

double MeanMaker::natural_scale(const Loss& loss) const {
  const double spread = targets_.spread;
  // A positive prediction varies about this much, however noisy the targets are.
  const double varies = std::min(spread, loss.typical);
  if (loss.is(LossType::deviance)) return varies * varies / std::pow(loss.typical, loss.parameter);
  if (loss.log_link && loss.is(LossType::affine | LossType::constant)) return varies;
  // A square that turns straight at its parameter, as Huber's does, is linear at a larger spread.
  if (loss.is(LossType::kinked) && loss.type->power == 2 && loss.type->parameter.name)
    return spread * std::min(spread, loss.parameter);
  if (!loss.custom) return std::pow(spread, loss.type->power);
  // The size of a user's loss is found by trying it on typical errors.
  const std::size_t outputs = outputs_of(task_);
  const double center = targets_.mean, target = task_.classes.empty() ? center : 1;
  std::vector<double> scores(3 * outputs, center), targets(3, target), values(3),
      slopes(scores.size());
  scores[0] -= spread, scores[2] += spread;
  loss.custom->evaluate(3, outputs, scores.data(), targets.data(), values.data(), slopes.data());
  const double size = std::max(std::abs(values[0] - values[1]), std::abs(values[2] - values[1]));
  return size > 0 && std::isfinite(size) ? size : 1;
}

Loss MeanMaker::describe(const Measure& measure, const std::string& name) {
  const bool regression = task_.classes.empty();
  Loss loss;
  loss.type = find_loss(name, regression ? LossType::regressor : LossType::classifier);
  if (!loss.type && regression) {
    fail(measure.name, " is for classifiers. A regressor takes ", names_of(LossType::regressor),
         " and mean_prediction, whose gap between groups is its parity.");
  }
  if (!loss.type) {
    fail(measure.name, " is for regressors. A classifier takes ", names_of(LossType::classifier),
         " and the rates.");
  }
  if (loss.is(LossType::binary) && task_.classes.size() > 2)
    fail(name, " needs two classes. Use log_loss for more.");
  if (regression && measure.of_class) fail("`of` names a class, which a regressor has none of.");
  if (loss.type->parameter.name) loss.parameter = measure.number;
  if (loss.is(LossType::deviance)) loss.parameter = *power_of(measure);
  if (loss.is(LossType::of_class)) loss.of = chosen_class(measure);
  if (loss.is(LossType::stepped)) {
    loss.other_view = view(measure.column, 0.0, measure.number);
  } else if (loss.is(LossType::two_views)) {
    loss.view = view(measure.column, measure.views[0]);
    loss.other_view = view(measure.column, measure.views[1]);
  }
  if (loss.is(LossType::reference)) {
    const auto& columns = cells_.references;
    loss.reference = static_cast<int>(std::find(columns.begin(), columns.end(), measure.column) -
                                      columns.begin());
  }
  loss.custom = measure.custom;
  loss.spread = targets_.spread;
  loss.typical = targets_.mean > 0 ? targets_.mean : 1;
  loss.log_link = has_log_link(task_);
  loss.unit = natural_scale(loss);
  return loss;
}

int MeanMaker::add(const Loss& loss, CellList rows) {
  auto same = std::find_if(plan_.losses.begin(), plan_.losses.end(),
                           [&](const Loss& other) { return identity(other) == identity(loss); });
  if (same == plan_.losses.end()) same = plan_.losses.insert(same, loss);
  const auto index = static_cast<int>(same - plan_.losses.begin());
  const auto [place, fresh] = known_.try_emplace({index, rows}, count_of(plan_.means));
  if (names) place->second = count_of(plan_.means);
  if (fresh || names) {
    Mean mean{index, std::move(rows)};
    for (int cell : mean.cells) mean.weight += cells_.weights[cell], mean.rows += cells_.rows[cell];
    plan_.means.push_back(std::move(mean));
  }
  fewest_ = std::min(fewest_, plan_.means[place->second].rows);
  return place->second;
}

std::optional<Form> MeanMaker::mean(const Measure& measure, const CellList& rows, const char* as) {
  const Loss loss = describe(measure, as ? as : measure.name);
  CellList kept = counted(loss, rows);
  if (kept.empty()) return {};
  if (names)
    names->push_back(concat(context, " ", dualfit::to_string(measure), " ", loss.type->name));
  return Form{0, {{add(loss, std::move(kept)), 1}}, {}};
}

std::optional<Form> MeanMaker::top(const Measure& measure, const CellList& rows, double but) {
  const Loss loss = describe(measure, measure.name);
  const CellList kept = counted(loss, rows);
  if (kept.empty()) return {};
  // It is its entry's alone, so the plain mean of the same rows is neither used nor replaced.
  auto shared = std::exchange(known_, {});
  const int own = add(loss, kept);
  known_ = std::move(shared);
  plan_.means[own].but = but;
  return Form{0, {{own, 1}}, {}};
}

std::optional<Form> MeanMaker::tail(const Measure& measure, const CellList& rows, double share) {
  if (share == 1) return mean(measure, rows);
  Loss loss = describe(measure, measure.name);
  CellList kept = counted(loss, rows);
  if (kept.empty()) return {};
  loss.auxiliary = count_of(plan_.auxiliaries);
  const int excess = add(loss, std::move(kept));
  plan_.auxiliaries.push_back({loss.unit, excess, share});
  return Form{0, {{excess, 1 / share}}, {{loss.auxiliary, 1}}};
}

}  // namespace dualfit::detail
