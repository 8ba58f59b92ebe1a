#include "train/verdict.hpp"

#include <cmath>

#include "base/decision.hpp"
#include "base/text.hpp"
#include "certify/row_losses.hpp"
#include "model/record.hpp"
#include "train/shapes.hpp"

namespace dualfit::detail {
namespace {

/// No more rows than this say little about a rate or a mean.
constexpr std::size_t kHandful = 10;
constexpr double kClearlyWorse = 0.02;  // of the objective

/// Says so if the model's decisions, or a regressor's predictions, hardly vary. An ordinary model
/// shows that they do within the first block.
std::optional<std::string> constancy(const Setup& setup, const Model& model) {
  const Predictor& predictor = ModelAccess::predictor(model);
  const std::size_t rows = setup.sample.all().size(), classes = predictor.task.classes.size();
  std::vector<std::size_t> counts(classes, 0);
  double low = kInfinity, high = -kInfinity;
  Predictor::Workspace workspace;
  // Of a rare class, few decisions are no sign of a constant.
  const Cells& cells = setup.planned->partition.cells;
  std::vector<std::size_t> labels(classes, 0);
  for (std::size_t c = 0; c < cells.rows.size() && classes > 0; ++c) {
    if (cells.labels[c] >= 0) labels[cells.labels[c]] += cells.rows[c];
  }
  const std::size_t others =
      classes == 0 ? 0
                   : setup.sample.all().labeled() - *std::max_element(labels.begin(), labels.end());
  const std::size_t few =
      std::max(std::min(kHandful, rows / 100), std::min(rows / 50, others / 10));
  const auto varied = [&](std::size_t seen) {
    return classes == 0 ? high - low > 1e-4 * setup.planned->targets.spread
                        : seen - *std::max_element(counts.begin(), counts.end()) > few;
  };
  std::size_t seen = 0;
  for (std::size_t b = 0; seen < setup.sample.size() && !varied(seen); ++b) {
    const RowList block = block_of(b, setup.sample.size());
    predictor.predict(*setup.design, block, workspace, {});
    for (int r = 0; r < block.count; ++r, ++seen) {
      low = std::min(low, workspace.scores[r]), high = std::max(high, workspace.scores[r]);
      if (classes > 0) ++counts[decide(&workspace.scores[r], predictor.outputs(), block.count)];
    }
  }
  const auto parts = setup.sample.peers().gather(low, high, counts, seen);
  counts.assign(classes, 0), seen = 0;
  for (const auto& [their_low, their_high, their_counts, their_rows] : parts) {
    low = std::min(low, their_low), high = std::max(high, their_high), seen += their_rows;
    for (std::size_t k = 0; k < classes; ++k) counts[k] += their_counts[k];
  }
  if (varied(seen)) return {};
  if (classes == 0) return "The limits are met only by a constant prediction.";
  const auto most = std::max_element(counts.begin(), counts.end());
  const std::string label = literal(predictor.task.classes[most - counts.begin()]);
  if (*most == rows)
    return concat("The limits are met by a constant prediction: every training row gets ", label,
                  ".");
  return concat("The limits are met by an almost constant prediction: all but ", rows - *most,
                " training rows get ", label, ".");
}

void note_thin_lines(Result& result) {
  std::vector<std::string> thin;
  for (const Line& line : result.lines) {
    // With no count, since a report repeats this note and hides those.
    if (line.met && line.rows <= kHandful) thin.push_back(line.name);
  }
  if (thin.empty()) return;
  if (const std::size_t more = thin.size() > 5 ? thin.size() - 5 : 0)
    thin.resize(5), thin.push_back(concat("and ", more, " more"));
  result.notes.push_back(concat(
      "Met on only a handful of rows, which say little about new ones: ", join(thin, "; "), "."));
}

double price_of(const std::map<std::size_t, double>& shape_prices, const Entry& entry) {
  const auto price = shape_prices.find(entry.line.constraint);
  return price == shape_prices.end() ? 0 : price->second;
}

/// The plan, with the value of each shape in this model.
Plan with_shapes(const Setup& setup, Plan plan, const Snapshot& snapshot) {
  measure_shapes(ModelAccess::predictor(setup.model(snapshot)), setup.specification.constraints,
                 setup.planned->targets.spread, plan);
  return plan;
}

void record_conflict(const Plan& plan, const Conflict& conflict, const Values& at, Result& result) {
  result.conflict = conflict.entries;
  result.conflict_weights = plan.entry_multipliers(conflict.multipliers, at);
  for (double& weight : result.conflict_weights) weight /= plan.unit;
  for (std::size_t e = 0; e < plan.entries.size(); ++e)
    result.conflict_weights[e] += price_of(conflict.shape_prices, plan.entries[e]);
  result.least_violation = conflict.least_violation;
  if (!conflict.irreducible)
    result.notes.push_back("The conflict is proved, but a part of it may conflict already.");
}

/// A limit's tolerance lets the objective lie a little below the dual bound, which then yields to
/// it. A bound that is higher than that explains is wrong, and proves nothing.
std::optional<double> sound_bound(const Plan& plan, const Assessed& found, double tol) {
  const std::optional<double>& bound = found.solution.dual_bound;
  if (!bound || !found.merit.met) return bound;
  const double objective = found.merit.objective;
  double explained = tol * std::max(1.0, std::abs(objective));
  const std::vector<double> multipliers =
      plan.entry_multipliers(found.solution.multipliers, found.values());
  for (std::size_t e = 0; e < multipliers.size(); ++e)
    explained += 2 * std::abs(multipliers[e]) * plan.entries[e].tolerance();
  if (*bound > objective + explained) return {};
  return std::min(*bound, objective);
}

}  // namespace

Status status_of(const Plan& plan, const Assessed& found, double tol) {
  if (!found.merit.met) return found.solution.conflict ? Status::infeasible : Status::unmet;
  const double objective = found.merit.objective;
  const std::optional<double> bound = sound_bound(plan, found, tol);
  return bound && objective - *bound <= tol * std::max(1.0, std::abs(objective)) ? Status::optimal
                                                                                 : Status::feasible;
}

std::optional<std::string> worse_than_mean(const Setup& setup, const Result& result,
                                           const Resources& resources) {
  const Planned& planned = *setup.planned;
  const Plan& plan = planned.plan;
  if (!setup.specification.task.classes.empty() || plan.entries.empty()) return {};
  const auto read = [&](RowList rows, double* scores) {
    std::fill_n(scores, rows.count * (planned.views.size() + 1), planned.targets.mean);
  };
  const ScoreSource mean{setup.sample, setup.specification.task, 1, read, nullptr, nullptr};
  double objective = 0;
  Team::open(resources, setup.work(), [&](Team& team) {
    objective = plan.objective_at(
        RowLosses(team, mean, plan, planned.partition, RowLosses::Keep::tails).values());
  });
  if (!(result.objective > objective + kClearlyWorse * std::abs(objective))) return {};
  return concat(
      "The limits cost more than the columns gain: the objective is ", rough_text(result.objective),
      ", and predicting the mean of y gives ", rough_text(objective),
      ". Loosen the limits that have the largest multipliers, or use a more flexible model.");
}

Evaluation evaluation(const Plan& plan, const Values& at) {
  Evaluation out{plan.objective_at(at), {}, plan.warnings, plan.notes};
  for (const Entry& entry : plan.entries) {
    out.lines.push_back(plan.line(entry, at));
    out.lines.back().multiplier = kNaN;
  }
  return out;
}

Result verdict(const Setup& setup, const Plan& plan, const Assessed& found, double tol) {
  if (!std::isfinite(found.merit.objective)) {
    fail(
        "Training ended with a loss that is not finite. Scale the columns (standardize=True), and "
        "check any custom loss.");
  }
  const Values at = found.values();
  Result result;
  static_cast<Evaluation&>(result) = evaluation(with_shapes(setup, plan, found.model), at);
  result.warnings.insert(result.warnings.begin(), setup.warnings.begin(), setup.warnings.end());
  result.objective = found.merit.objective;
  result.status = status_of(plan, found, tol);
  result.stop_reason = found.solution.stop_reason;
  if (result.status == Status::infeasible)
    record_conflict(plan, *found.solution.conflict, at, result);
  if (found.solution.diverged) {
    result.warnings.push_back(
        concat("There is no best model at finite weights, because ", result.stop_reason,
               ". The weights returned are arbitrary in size: set l2 above 0, or add a limit."));
  }
  if (result.status != Status::infeasible) result.dual_bound = sound_bound(plan, found, tol);
  const bool met = std::all_of(result.lines.begin(), result.lines.end(),
                               [](const Line& line) { return line.met; });
  if (found.merit.met && !met) result.status = Status::unmet;
  if (!found.merit.met || !met) return result;

  const std::vector<double> multipliers = plan.entry_multipliers(found.solution.multipliers, at);
  for (std::size_t e = 0; e < multipliers.size(); ++e)
    result.lines[e].multiplier =
        multipliers[e] + plan.unit * price_of(found.solution.shape_prices, plan.entries[e]);
  if (result.lines.empty()) return result;
  if (const auto finding = constancy(setup, setup.model(found.model)))
    result.warnings.push_back(*finding + " Loosen them, or use a more flexible model.");
  note_thin_lines(result);
  return result;
}

}  // namespace dualfit::detail
