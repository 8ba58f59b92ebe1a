#include "plan/kinds.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace dualfit::detail {
namespace {

Maybe largest(std::vector<Expression> pieces) {
  if (pieces.size() < 2) return pieces.empty() ? Maybe() : std::move(pieces[0]);
  return Expression{{}, {{1, std::move(pieces)}}};
}

/// `inner` in each of the groups that `m` sets against each other.
std::vector<Expression> rivals(Builder& b, const Measure& m, const Measure& inner,
                               const Among& scope) {
  std::vector<Expression> values = b.by_group(m, inner, scope);
  if (values.size() == 1) b.entry().lone = b.entry().compared.back();
  if (values.size() == 1)
    b.warn(dualfit::to_string(m) +
           " has only one group to compare, so it is trivially met. Check the column that makes "
           "the groups.");
  return values;
}

Maybe spread(std::vector<Expression> values) {
  if (values.size() < 2) return values.empty() ? Maybe() : Expression{};
  std::vector<Expression> negated(values.size());
  for (std::size_t g = 0; g < values.size(); ++g) negated[g].add(values[g], -1);
  return Expression{{}, {{1, std::move(negated)}, {1, std::move(values)}}};
}

Maybe gap(Builder& b, const Measure& m, const Among& scope) {
  return spread(rivals(b, m, m.operands[0], scope));
}

Maybe deviation(Builder& b, const Measure& m, const Among& scope) {
  const Maybe overall = b.value(m.operands[0], {scope.rows, scope.rows});
  std::vector<Expression> distances;
  for (Expression& value : rivals(b, m, m.operands[0], scope)) {
    value.add(*overall, -1);
    distances.push_back(value);
    distances.emplace_back().add(value, -1);
  }
  return largest(std::move(distances));
}

/// With several classes and none named, a measure is the largest of any class.
std::vector<std::optional<Value>> classes_of(const Measure& m, const Task& task) {
  if (m.of_class || task.classes.size() <= 2 || task.positive >= 0) return {m.of_class};
  return {task.classes.begin(), task.classes.end()};
}

Maybe largest_gap(Builder& b, const Measure& m, const Among& scope,
                  std::initializer_list<const char*> rates) {
  std::vector<Expression> gaps;
  for (const std::optional<Value>& of : classes_of(m, b.task())) {
    for (const char* name : rates) {
      Measure rate;
      rate.name = name;
      rate.of_class = of;
      if (Maybe one = spread(rivals(b, m, rate, scope))) gaps.push_back(std::move(*one));
    }
  }
  return largest(std::move(gaps));
}

Maybe demographic_parity(Builder& b, const Measure& m, const Among& scope) {
  return largest_gap(b, m, scope, {"positive_rate"});
}

Maybe equal_opportunity(Builder& b, const Measure& m, const Among& scope) {
  return largest_gap(b, m, scope, {"recall"});
}

Maybe equalized_odds(Builder& b, const Measure& m, const Among& scope) {
  return largest_gap(b, m, scope, {"recall", "false_positive_rate"});
}

Maybe cvar(Builder& b, const Measure& m, const Among& scope) {
  const Measure& loss = m.operands[0];
  const std::optional<Form> form = b.means().tail(loss, b.narrow(loss, scope).rows, m.number);
  return form ? Maybe({*form, {}}) : std::nullopt;
}

Maybe every(Builder& b, const Measure& m, const Among& scope) {
  const Measure& loss = m.operands[0];
  const std::optional<Form> form = b.means().top(loss, b.narrow(loss, scope).rows, m.number);
  return form ? Maybe({*form, {}}) : std::nullopt;
}

Maybe precision(Builder& b, const Measure& m, const Among& scope) {
  const CellList rows = b.means().labeled(scope.rows);
  if (rows.empty()) return {};
  Entry& entry = b.entry();
  entry.kind = Entry::Kind::precision;
  for (const char* name : {"true_positives", "positive_rate"})
    entry.parts.push_back(*b.means().mean(m, rows, name));
  return Expression{};
}

Maybe balance(Builder& b, const Measure& m, const Among& scope) {
  if (!b.task().classes.empty())
    fail("balance is for regressors. For a classifier, limit mean_prediction or calibration.");
  const CellList rows = b.means().labeled(scope.rows);
  if (rows.empty()) return {};
  Entry& entry = b.entry();
  entry.kind = Entry::Kind::balance;
  for (const char* name : {"mean_prediction", "outcome"})
    entry.parts.push_back(*b.means().mean(m, rows, name));
  return Expression{};
}

/// Hits, over a weighted mean of the rows that are chosen and those that are positive.
Maybe f_score(Builder& b, const Measure& m, const Among& scope) {
  if (!precision(b, m, scope)) return {};
  const double of_chosen = 1 / (1 + m.number * m.number);
  Form& below = b.entry().parts[1];
  below.means[0].weight = of_chosen;
  below.add(*b.means().mean(m, b.means().labeled(scope.rows), "base_rate"), 1 - of_chosen);
  return Expression{};
}

Maybe calibration(Builder& b, const Measure& m, const Among& scope) {
  std::vector<Expression> errors;
  Measure one = m;
  for (const std::optional<Value>& of : classes_of(m, b.task())) {
    one.of_class = of;
    const std::optional<Form> error = b.means().mean(one, scope.rows, "probability_error");
    if (!error) return {};
    for (const double sign : {1, -1}) errors.emplace_back().form.add(*error, sign);
  }
  return largest(std::move(errors));
}

Maybe ratio(Builder& b, const Measure& m, const Among& scope) {
  Entry& entry = b.entry();
  entry.kind = Entry::Kind::ratio;
  for (const Expression& part : rivals(b, m, m.operands[0], scope))
    entry.parts.push_back(part.form);
  return entry.parts.empty() ? Maybe() : Expression{};
}

/// Solvers keep it by other means, and its value is read off the weights.
Maybe of_weights(Builder& b, const Measure&, const Among&) {
  b.entry().kind = Entry::Kind::function;
  return Expression{};
}

constexpr unsigned kOfWeights = Kind::of_weights | Kind::maximum;
constexpr Argument kAlpha{"alpha", "an alpha above 0 and at most 1",
                          [](double x) { return x > 0 && x <= 1; }};
constexpr Argument kBeta{"beta", "a beta from 0.001 to 1000",
                         [](double x) { return x >= 1e-3 && x <= 1e3; }};
constexpr Argument kBut{"but", "a `but` of at least 0 and below 1",
                        [](double x) { return x >= 0 && x < 1; }};
constexpr unsigned kOverGroups = Kind::compares | Kind::maximum;
constexpr Kind kKinds[] = {
    {"gap", Kind::of_measure | kOverGroups, gap},
    {"deviation", Kind::of_measure | kOverGroups, deviation},
    {"demographic_parity", Kind::of_rates | kOverGroups, demographic_parity},
    {"equal_opportunity", Kind::of_rates | kOverGroups, equal_opportunity},
    {"equalized_odds", Kind::of_rates | kOverGroups, equalized_odds},
    {"increasing", kOfWeights | Kind::bare, of_weights},
    {"decreasing", kOfWeights | Kind::bare, of_weights},
    {"convex", kOfWeights | Kind::bare, of_weights},
    {"concave", kOfWeights | Kind::bare, of_weights},
    {"slope", kOfWeights, of_weights},
    {"cvar", Kind::of_loss | Kind::maximum, cvar, kAlpha},
    {"columns_used", kOfWeights, of_weights},
    {"every", Kind::of_loss | Kind::maximum | Kind::of_each_row, every, kBut},
    {"precision", Kind::of_rates | Kind::quotient, precision},
    {"balance", Kind::quotient, balance},
    {"f_score", Kind::of_rates | Kind::quotient | Kind::objective, f_score, kBeta},
    {"calibration", Kind::of_probabilities | Kind::maximum, calibration},
    {"ratio", Kind::of_measure | Kind::compares | Kind::minimum | Kind::quotient, ratio},
};

}  // namespace

const Kind* find_kind(const Measure& measure) {
  const Kind* found = std::find_if(std::begin(kKinds), std::end(kKinds),
                                   [&](const Kind& kind) { return measure.name == kind.name; });
  return found == std::end(kKinds) ? nullptr : found;
}

bool kind_is(const Measure& measure, unsigned traits) {
  const Kind* kind = find_kind(measure);
  return kind && kind->is(traits);
}

}  // namespace dualfit::detail
