#include "audit/answers.hpp"

#include <algorithm>
#include <cmath>

#include "base/ranges.hpp"
#include "base/text.hpp"
#include "certify/declared.hpp"
#include "model/predictor.hpp"
#include "plan/grammar.hpp"
#include "plan/kinds.hpp"

namespace dualfit::detail {
namespace {

/// Stands in for a probability of 0, whose logit is infinite.
constexpr double kLeastProbability = 1e-300;
/// Rows of probabilities that were written with two places may be this far from adding up to 1.
constexpr double kRoundingOfEach = 0.005;

void check_row(const Answers& given, std::size_t row, const Task& task,
               const CertifyOptions& options) {
  const int classes = count_of(task.classes);
  if (const double* k = given.decisions;
      k && !(k[row] >= 0 && k[row] < classes && k[row] == std::floor(k[row])))
    fail("decisions has ", k[row], " in ", RowAt{row}, ", but must index one of the classes.");
  double total = 0;
  // Backwards, since the first of two is often only 1 less the second.
  for (int k = classes; given.probabilities && k-- > 0;) {
    const double p = given.probabilities[row * classes + k];
    if (!(p >= 0 && p <= 1))
      fail("probabilities has ", p, " in ", RowAt{row},
           ", which is not between 0 and 1. For a score on another scale, give the decisions.");
    total += p;
  }
  if (given.probabilities && std::abs(total - 1) > kRoundingOfEach * classes)
    fail("probabilities add up to ", total, " in ", RowAt{row}, ". Give one for each class.");
  if (!given.predictions) return;
  const double value = given.predictions[row];
  if (!std::isfinite(value))
    fail("predictions has ", value, " in ", RowAt{row}, ". Fill it in, or drop the row.");
  if (const auto& range = options.y_range; range && (value < range->first || value > range->second))
    fail("predictions has ", value, " in ", RowAt{row},
         ", outside y_range. Declare a range that holds every prediction and every target.");
}

double score_of(const Answers& given, std::size_t row, int output, int outputs) {
  if (given.predictions) return given.predictions[row];
  const auto log = [](double p) { return std::log(std::max(p, kLeastProbability)); };
  const double p = given.probabilities[outputs == 1 ? 2 * row + 1 : row * outputs + output];
  return outputs == 1 ? log(p) - log(1 - p) : log(p);
}

}  // namespace

void check_auditable(const std::vector<Constraint>& constraints, const CertifyOptions& options) {
  if (constraints.empty()) fail("There are no constraints, so there is nothing to certify.");
  if (!options.x_bounds.empty())
    fail("x_bounds limits a loss through a model's weights, which an audit does not have.");
  for (const Constraint& constraint : constraints) {
    check(constraint), refuse_percentage(constraint);
    each_measure(constraint.measure, [](const Measure& m) {
      if ((!m.column.empty() && m.name != "churn") || kind_is(m, Kind::of_weights))
        fail(dualfit::to_string(m), " needs the model itself. Its outputs alone cannot show it.");
    });
  }
}

Partition partition_for(const Sample& sample, const Task& task,
                        const std::vector<Constraint>& constraints) {
  std::vector<const Measure*> measures;
  for (const Constraint& constraint : constraints) measures.push_back(&constraint.measure);
  return partition_rows(sample, task, measures, Purpose::evaluation);
}

ScoreSource source_of(const Sample& sample, const Task& task, const Answers& given,
                      const CertifyOptions& options, Plan& plan) {
  const bool classifies = given.decisions || given.probabilities;
  if (classifies == !!given.predictions || classifies != (task.classes.size() > 1))
    fail(
        "Give a classifier's decisions or probabilities, with at least two classes; or else a "
        "regressor's predictions.");
  check_declared(settle(options, {}, task, {}), sample);
  sample.with_team([&](Team& team) {
    each_range(team, sample.size(), [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) check_row(given, sample.row(i), task, options);
    });
  });
  bool scored = false;
  for (Loss& loss : plan.losses) {
    if (loss.is(LossType::rate) && given.decisions) {
      loss.view = 1;
    } else if (classifies && !given.probabilities) {
      fail(loss.is(LossType::internal) ? "calibration" : loss.type->name,
           " needs probabilities, and only decisions were given.");
    } else {
      scored = true;
    }
  }
  plan.views.resize(given.decisions ? 1 : 0);
  const int outputs = outputs_of(task);
  const auto read = [&sample, given, outputs, scored](RowList rows, double* scores) {
    for (int k = 0; k < outputs; ++k) {
      for (int r = 0; r < rows.count; ++r)
        *scores++ = scored ? score_of(given, sample.row(rows[r]), k, outputs) : 0;
    }
    for (int k = 0; given.decisions && k < outputs; ++k) {
      for (int r = 0; r < rows.count; ++r)
        *scores++ = given.decisions[sample.row(rows[r])] == (outputs == 1 ? 1 : k) ? 1 : -1;
    }
  };
  const Interval range = clip_of({options.y_range});
  return {sample, task, outputs, read, [range] { return range; }, nullptr};
}

}  // namespace dualfit::detail
