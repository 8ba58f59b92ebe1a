// A line's count and its true rate both improve as its dial turns, and no other line's move. So if
// any turn passes wrongly, the last wrong one does, which a test at the line's share of the risk
// allows.
#include "train/dials.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "model/record.hpp"
#include "train/scores/cutoff.hpp"

namespace dualfit::detail {
namespace {

/// In logits. The bisection is on the square root of a turn, since most turns are small.
constexpr double kMostTurn = 64;
constexpr int kBisections = 12;

/// The weights that make 1 on a group's rows and 0 on the rest, or none.
Dial indicator_of(const Encoding& encoding, const ColumnTransform& column, const Grouping& grouping,
                  int code) {
  const std::vector<int>& positions = encoding.layout.positions;
  const int constant = encoding.layout.constant;
  if (column.text) {
    const auto is_it = [&](const std::string& level) {
      return quote(level) == grouping.levels[code];
    };
    const auto level = std::find_if(column.levels.begin(), column.levels.end(), is_it);
    if (level == column.levels.end()) return {};
    const int feature = column.indicator(static_cast<int>(level - column.levels.begin()));
    return feature >= 0 ? Dial{{positions[feature], 1}}
                        : Dial{{constant, 1}, {positions[column.first], -1}};
  }
  if (grouping.levels.size() != 2 || column.missing_feature) return {};
  const auto encoded = [&](int of) {
    double value = 0;
    column.encode(parse_number(grouping.levels[of]).value_or(kNaN),
                  [&](int, double x) { value = x; });
    return value;
  };
  const double other = encoded(1 - code), step = encoded(code) - other;
  if (!std::isfinite(1 / step)) return {};
  return {{constant, -other / step}, {positions[column.first], 1 / step}};
}

}  // namespace

std::vector<Dial> dials_of(const Setup& setup, const Snapshot& model) {
  const std::vector<Constraint>& constraints = setup.specification.constraints;
  const Planned& planned = *setup.planned;
  const Measure& measure = constraints[0].measure;
  const bool one_count = measure.name == "recall" || measure.name == "positive_rate" ||
                         measure.name == "false_positive_rate" ||
                         measure.name == "false_negative_rate";
  if (constraints.size() > 1 || !one_count || measure.groups.size() != 1 || setup.outputs() > 1 ||
      !setup.family->intercept() ||
      ModelAccess::predictor(setup.model(model)).describe().coefficients.empty())
    return {};
  const std::vector<ColumnTransform>& columns = setup.encoding->columns;
  const auto column = std::find_if(columns.begin(), columns.end(),
                                   [&](auto& c) { return c.name == measure.groups[0]; });
  if (column == columns.end()) return {};
  const Grouping& grouping = planned.partition.cells.groupings.at(column->name);
  std::vector<Dial> dials;
  for (const Entry& entry : planned.plan.entries) {
    const Mean& mean = planned.plan.means[entry.value.form.means[0].index];

    Dial& dial = dials.emplace_back(
        indicator_of(*setup.encoding, *column, grouping, grouping.codes[mean.cells[0]]));
    if (dial.empty()) return {};
    for (Term& term : dial) term.weight *= easing(planned.plan, entry);
  }
  return dials;
}

Certificate turn_dials(const Plan& plan, const std::vector<Dial>& dials, Snapshot& model,
                       const std::function<Certificate(const Snapshot&)>& judge) {
  const Snapshot start = model;
  // The certificate lists training's lines first, in their order.
  const auto judge_at = [&](const std::vector<double>& roots) {
    model = start;
    for (std::size_t e = 0; e < dials.size(); ++e) {
      for (const Term& term : dials[e])
        model.theta[term.index] += term.weight * kMostTurn * roots[e] * roots[e];
    }
    return judge(model);
  };
  const auto passes = [](const Certificate& found, std::size_t e) {
    return found.lines[e].verdict == Verdict::certified;
  };
  std::vector<double> low(dials.size(), 0.0), high(dials.size(), 1.0), middle = low;
  const Certificate unturned = judge_at(low), farthest = judge_at(high);
  for (std::size_t e = 0; e < dials.size(); ++e)
    high[e] = !passes(unturned, e) && passes(farthest, e);
  for (int step = 0; step < kBisections; ++step) {
    for (std::size_t e = 0; e < dials.size(); ++e) middle[e] = (low[e] + high[e]) / 2;
    const Certificate found = judge_at(middle);
    for (std::size_t e = 0; e < dials.size(); ++e) (passes(found, e) ? high : low)[e] = middle[e];
  }
  Certificate out = judge_at(high);
  for (std::size_t e = 0; e < dials.size(); ++e) {
    if (high[e] > 0) out.lines[e].bound = plan.entries[e].line.limit;
  }
  if (model.theta != start.theta)
    out.notes.push_back(
        "These rows also set each group's intercept. The bounds allow for that choice, so a bound "
        "may equal its limit.");
  return out;
}

}  // namespace dualfit::detail
