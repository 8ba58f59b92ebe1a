#include "certify/declared.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/ranges.hpp"
#include "base/text.hpp"
#include "stats/loss_ranges.hpp"

namespace dualfit::detail {
namespace {

/// Networks compute in float32, so derived ranges are widened by this share.
constexpr double kRounding = 1e-4;

using Range = std::pair<double, double>;

void check_range(const Range& range, const std::string& argument) {
  if (range.first <= range.second && std::isfinite(range.second - range.first)) return;
  fail(argument, " must be two finite numbers, the least first, got (", range.first, ", ",
       range.second, ").");
}

/// The loss when one output's score and target are as given.
double loss_at(Loss loss, double score, double target) {
  loss.auxiliary = -1, loss.log_link = false;
  LossInput input;
  input.count = 1, input.scores = &score, input.targets = &target;
  LossOutput output;
  loss.evaluate(input, output);
  return output.true_values()[0];
}

/// The most that offsets add to the difference between two classes' logits.
double widest(std::vector<double> offsets) {
  if (offsets.size() < 2) offsets.push_back(0);
  const auto [least, most] = std::minmax_element(offsets.begin(), offsets.end());
  return *most - *least;
}

bool has_range(const Loss& loss) {
  using T = LossType;
  return loss.is(T::grows | T::bounded | T::affine | T::rate | T::of_class | T::two_views |
                 T::constant);
}

Interval regressor_range(const ScoreSource& source, const Loss& loss,
                         const CertifyOptions& options) {
  if (loss.is(LossType::constant)) {
    const auto [low, high] = options.y_range.value_or(Range(-kInfinity, kInfinity));
    return {low, high};
  }
  if (loss.is(LossType::labeled) && !options.y_range) return {0, kInfinity};
  const Interval scores = source.range();
  const double rounding = kRounding * (scores.upper - scores.lower);
  const double least = scores.lower - rounding, most = scores.upper + rounding;
  if (loss.is(LossType::stepped)) return {0, std::isfinite(rounding) ? most - least : kInfinity};
  if (!loss.is(LossType::labeled)) return {least, most};
  if (!std::isfinite(rounding)) return {0, kInfinity};
  const auto [low, high] = *options.y_range;
  if (loss.is(LossType::deviance)) {  // it has no bound near a prediction of 0
    if (scores.lower <= 0 || (low <= 0 && loss.parameter >= 2)) return {0, kInfinity};
    return {
        0, std::max(loss_at(loss, scores.lower * (1 - kRounding), high), loss_at(loss, most, low))};
  }
  return {0, std::max(loss_at(loss, least, high), loss_at(loss, most, low))};
}

double largest_loss(const ScoreSource& source, Loss loss) {
  if (loss.is(LossType::two_views)) {
    const double shift = source.largest_shift(loss.view, loss.other_view);
    return std::isfinite(shift) ? kl_range(shift) : kInfinity;
  }
  const Interval range = source.range();
  const double logit =
      std::max(-range.lower, range.upper) + widest(std::exchange(loss.offsets, {}));
  // Log-loss and hinge are worst where every wrong class is that far ahead.
  if (!std::isfinite(logit)) return kInfinity;
  return loss_at(loss, logit + std::log(std::max(source.outputs - 1, 1)), 0);
}

}  // namespace

CertifyOptions settle(CertifyOptions options, const Declarations& declared, const Task& task,
                      const Encoding& encoding) {
  if (!options.y_range) options.y_range = declared.y_range;
  if (options.x_bounds.empty()) options.x_bounds = declared.x_bounds;
  if (!options.max_weight) options.max_weight = declared.max_weight;
  if (!options.equality_tol) options.equality_tol = declared.equality_tol;
  if (!(options.confidence >= 0.5 && options.confidence < 1)) {
    fail("confidence must be at least 0.5 and below 1, such as 0.95, got ", options.confidence,
         ".");
  }
  if (options.y_range) {
    if (!task.classes.empty()) fail("y_range is for regressors: a classifier's labels need none.");
    check_range(*options.y_range, "y_range");
  }
  if (const auto most = options.max_weight; most && !(*most > 0 && std::isfinite(*most)))
    fail("max_weight must be positive and finite, got ", *most, ".");
  if (const auto tol = options.equality_tol; tol && !(*tol > 0 && std::isfinite(*tol)))
    fail("equality_tol must be positive and finite, got ", *tol, ".");
  for (const std::string& name : encoding.unused) options.x_bounds.erase(name);
  if (options.x_bounds.empty()) return options;
  std::vector<std::string> numeric;
  for (const ColumnTransform& column : encoding.columns) {
    if (!column.text) numeric.push_back(column.name);
  }
  std::sort(numeric.begin(), numeric.end());
  if (const auto all = options.x_bounds.extract("*")) {
    for (const std::string& name : numeric) options.x_bounds.emplace(name, all.mapped());
  }
  for (const auto& [name, range] : options.x_bounds) {
    if (!std::binary_search(numeric.begin(), numeric.end(), name)) {
      fail("x_bounds names ", quote(name), ", which is no numeric column of the model. ",
           suggest(name, numeric));
    }
    check_range(range, "x_bounds of " + quote(name));
  }
  return options;
}

void check_declared(const CertifyOptions& options, const Sample& sample) {
  const auto check_rows = [&sample](std::size_t rows, const Range& range, const char* argument,
                                    const std::string& what, const auto& value_at) {
    const auto check_some = [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) {
        const double value = value_at(i);
        if (std::isnan(value) || (value >= range.first && value <= range.second)) continue;
        fail(what, " has ", value, " in ", RowAt{sample.row(i)}, ", outside ", argument, " (",
             range.first, ", ", range.second,
             "). Declare a range that holds for every possible row.");
      }
    };
    sample.with_team([&](Team& team) { each_range(team, rows, check_some); });
  };
  const bool exposed = sample.data().exposure.has_value();
  if (options.y_range) {
    check_rows(sample.labeled(), *options.y_range, "y_range", exposed ? "y / exposure" : "y",
               [&](std::size_t i) { return sample.target(i); });
  }
  if (options.max_weight) {
    check_rows(sample.size(), {0, *options.max_weight}, "max_weight",
               exposed ? "exposure, times any weight," : "sample_weight",
               [&](std::size_t i) { return sample.weight(i); });
  }
  if (options.x_bounds.empty()) return;
  const ColumnIndex index(sample.table());
  for (const auto& [name, range] : options.x_bounds) {
    const std::size_t column = index.find(name, "x_bounds names");
    if (sample.table().columns[column].kind == Column::Kind::text)
      fail("Column ", quote(name), " arrives as text, so x_bounds cannot apply. Pass numbers.");
    check_rows(sample.size(), range, "x_bounds", "Column " + quote(name),
               [&](std::size_t i) { return number_at(sample.table(), column, sample.row(i)); });
  }
}

Interval loss_range(const ScoreSource& source, const Loss& loss, const CertifyOptions& options) {
  if (loss.past) return {0, 1};
  if (loss.custom) {
    const Range range = loss.custom->range.value_or(Range(-kInfinity, kInfinity));
    return {range.first, range.second};
  }
  if (!has_range(loss)) return {-kInfinity, kInfinity};
  if (source.task.classes.empty()) return regressor_range(source, loss, options);
  if (loss.is(LossType::rate)) return {0, 1};
  if (loss.is(LossType::of_class))
    return {loss.is(LossType::labeled) ? -1.0 : 0.0, 1};  // less its label
  if (loss.is(LossType::bounded)) return {0, source.outputs == 1 ? 1.0 : 2.0};
  return {0, largest_loss(source, loss) * (1 + kRounding) + 1e-12};
}

std::string range_advice(const Task& task, const Loss& loss) {
  if (loss.custom) return "give custom_loss its range";
  if (!has_range(loss)) return "limit a loss whose range is known";
  if (loss.is(LossType::deviance)) return "declare x_bounds, and fit the model with y_range";
  return task.classes.empty() ? "fit the model with y_range, to which it then clips its predictions"
                              : "declare x_bounds for every numeric column";
}

}  // namespace dualfit::detail
