#include "model/curves/inputs.hpp"

#include <numeric>

#include "base/text.hpp"
#include "model/curves/backfit.hpp"
#include "model/curves/isotonic.hpp"

namespace dualfit::detail {
namespace {

constexpr int kSweeps = 3;  // the model above the curves mends what more would
/// Each step is a chance to overfit, so the columns share them.
constexpr int kAllSteps = 96, kMostSteps = 24;
constexpr double kStepHeight = 2;        // from -1 to 1, like a standardised number
constexpr double kLeastVariance = 1e-3;  // keeps a rare departure from a constant in proportion
/// In a distance, a rare value that was scaled up any more would lie far from every landmark.
constexpr double kLeastVarianceOfRank = 0.08;

using Feature = std::vector<double>;  // a value for each slot

double mean_of(const Feature& feature, const Axis& axis) {
  return std::inner_product(feature.begin(), feature.end(), axis.shares.begin(), 0.0);
}

double variance_of(const Feature& feature, const Axis& axis) {
  const double mean = mean_of(feature, axis);
  double sum = 0;
  for (int slot = 0; slot < axis.slots(); ++slot)
    sum += axis.shares[slot] * std::pow(feature[slot] - mean, 2);
  return sum;
}

Feature scaled(Feature feature, const Axis& axis, double factor) {
  const double mean = mean_of(feature, axis);
  for (double& value : feature) value = factor * (value - mean);
  return feature;
}

/// Rises from 0 to 1 between two knots. A missing value lies where the median does.
Feature step(const ColumnTransform& column, const Axis& axis, double from, double to) {
  Feature feature;
  for (int slot = 0; slot < axis.slots(); ++slot) {
    const double place = slot < count_of(axis.knots()) ? slot : column.curves->place(column.fill);
    feature.push_back(std::clamp((place - from) / (to - from), 0.0, 1.0));
  }
  return feature;
}

Feature line(const ColumnTransform& column, const Axis& axis) {
  Feature feature = axis.values(axis.line());
  if (column.missing_feature)
    feature.back() =
        TablePlace(column.curves->place(column.fill), count_of(axis.knots())).of(feature.data());
  return feature;
}

/// With no `steps`, the rank alone stands beside the curves, as suits a distance.
std::vector<Feature> features_of(const ColumnTransform& column, const FittedTerm& term, int steps,
                                 const std::vector<ShapeLimit>& shapes) {
  const Axis& axis = term.term().axes[0];
  std::vector<Feature> features;
  for (auto first = term.tables().begin(); first != term.tables().end(); first += axis.slots())
    features.push_back(scaled({first, first + axis.slots()}, axis, 1));
  for (const ShapeLimit& shape : shapes)
    make_monotone(shape.path(column), shape.sign(), axis.shares.data(), features[0].data());
  const int gaps = count_of(axis.knots()) - 1, count = std::min(gaps, steps);
  for (int j = 0; j < count; ++j)
    features.push_back(scaled(step(column, axis, 1.0 * j * gaps / count, (j + 1.0) * gaps / count),
                              axis, kStepHeight));
  const Feature whole = steps > 0 ? line(column, axis) : step(column, axis, 0, gaps);
  const double variance =
      std::max(variance_of(whole, axis) + kLeastVariance, steps > 0 ? 0 : kLeastVarianceOfRank);
  features.push_back(scaled(whole, axis, 1 / std::sqrt(variance)));
  if (column.missing_feature) {
    Feature missing(axis.slots(), 0.0);
    missing.back() = 1;
    features.push_back(scaled(missing, axis, 1));
  }
  return features;
}

CurvedColumn curved(int c, const ColumnTransform& column, const Axis& axis,
                    const std::vector<Feature>& features) {
  CurvedColumn out{c, *column.curves, {}};
  out.curves.count = count_of(features);
  for (int slot = 0; slot < axis.slots(); ++slot) {
    for (const Feature& feature : features) out.curves.values.push_back(feature[slot]);
  }
  for (const Feature& feature : features) out.energy.push_back(variance_of(feature, axis));
  return out;
}

/// For a text whose levels are ranked: an indicator of having reached each, and one for each other
/// category. Then a weight's sign is all that an order needs.
Encoding with_ranked_levels(Encoding encoding, const ShapeLimit& shape) {
  const int c = shape.find(encoding);
  const ColumnTransform& column = encoding.columns[c];
  if (!column.text || column.curves) return encoding;
  const std::vector<int> path = shape.path(column);
  const int count = column.categories();
  CurvedColumn out{c, {{}, {}, count, std::vector<double>((count + 1) * count, 0.0)}, {}};
  std::vector<double>& values = out.curves.values;
  for (int k = 0; k < count; ++k) values[k * count + k] = 1;
  for (auto level = path.begin(); level != path.end(); ++level) {
    for (auto lower = path.begin(); lower != level; ++lower) values[*level * count + *lower] = 1;
  }
  for (int i = 0; i < count * count; ++i)
    values[count * count + i % count] += column.shares[i / count] * values[i];
  out.energy.assign(values.end() - count, values.end());
  return with_curves(std::move(encoding), {out});
}

Encoding with_learnt_numbers(Team& team, const Sample& sample, const Specification& specification,
                             Encoding plain, InputUse use) {
  // Whole weights may be a class's, not counts, and a network would make the most of overfit
  // curves.
  Residuals rows(team, sample, specification, plain, {}, use != InputUse::network);
  Backfit backfit(team, rows);
  backfit.sweep(kSweeps);
  std::vector<int> numbers;
  for (int c = 0; c < count_of(plain.columns); ++c) {
    if (backfit.terms()[c].term().axes[0].knots().size() > 2) numbers.push_back(c);
  }
  // Training says nothing of a column that never varied, so a later value must change nothing.
  for (ColumnTransform& column : plain.columns) {
    if (!column.text && plain.layout.energy[plain.layout.positions[column.first]] == 0)
      column.factor = 0;
  }
  std::vector<CurvedColumn> all;
  for (int c : numbers) {
    const int steps =
        use == InputUse::network ? std::clamp(kAllSteps / count_of(numbers), 1, kMostSteps) : 0;
    const ColumnTransform& column = rows.encoding().columns[c];
    const FittedTerm& term = backfit.terms()[c];
    all.push_back(
        curved(c, column, term.term().axes[0], features_of(column, term, steps, rows.shapes(c))));
  }
  return with_curves(std::move(plain), all);
}

}  // namespace

void check_inputs(const std::string& inputs) {
  if (inputs != "auto" && inputs != "standard")
    fail("inputs must be 'auto' or 'standard', got ", quote(inputs), ".");
}

Encoding learn_inputs(Team& team, const Sample& sample, const Specification& specification,
                      Encoding plain, InputUse use, std::string& inputs) {
  if (sample.table().matrix || !specification.standardize ||
      plain.columns.size() > kMostCurvedColumns)
    inputs = "standard";
  const auto text = [](const ColumnTransform& column) { return column.text; };
  if (inputs == "auto" && !std::all_of(plain.columns.begin(), plain.columns.end(), text))
    plain = with_learnt_numbers(team, sample, specification, std::move(plain), use);
  for (const ShapeLimit& shape : ShapeLimit::all(specification.constraints, specification.task))
    plain = with_ranked_levels(std::move(plain), shape);
  return plain;
}

}  // namespace dualfit::detail
