#include "plan/grammar.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "plan/kinds.hpp"

namespace dualfit::detail {
namespace {

constexpr int kDeepest = 32;

const LossType* leaf(const Measure& measure) {
  const LossType* type = find_loss(measure.name, LossType::classifier | LossType::regressor);
  return type && !type->is(LossType::internal) ? type : nullptr;
}

void check_parameters(const Measure& m) {
  const double x = m.number;
  if (const Argument taken = parameter_of(m); taken.name && !taken.valid(x))
    fail(m.name, " needs ", taken.rule, ", got ", x, ".");
  const bool finite =
      std::all_of(m.weights.begin(), m.weights.end(), [](double w) { return std::isfinite(w); });
  if (!finite || !std::isfinite(x)) fail("The numbers in a sum of measures must be finite.");
  for (const Condition& condition : m.conditions) {
    if (condition.between ? condition.between->first < condition.between->second
                          : !condition.values.empty())
      continue;
    fail("where={", to_string(condition),
         "} selects nothing. Give at least one value, or between(lo, hi) with lo < hi.");
  }
}

void check_leaf(const Measure& m, const LossType& type) {
  if (m.of_class && !type.is(LossType::of_class)) {
    fail(m.name,
         " concerns no single class, so it takes no `of`. Use label= to choose rows by their "
         "class.");
  }
  if (m.name == "custom_loss" && !m.custom) fail("The custom loss has no function to call.");
  if (!type.is(LossType::two_views) || type.is(LossType::stepped)) return;
  if (m.views.size() != 2 || literal(m.views[0]) == literal(m.views[1])) {
    fail(m.name, " compares two different values of a column.");
  }
}

void check_comparison(const Measure& m) {
  each_measure(m.operands[0], [&m](const Measure& inner) {
    if (inner.name != "sum" && !leaf(inner)) {
      fail(m.name, " cannot be taken of ", inner.name,
           ". It takes a loss or a rate, or a sum of them",
           kind_is(inner, Kind::compares)
               ? "."
               : "; limit " + inner.name + "(by=...) in each group instead.");
    }
    if (!inner.groups.empty())
      fail("Give `by` to ", m.name, " itself, not to the measure inside it.");
  });
}

void check_tail(const Measure& m) {
  const LossType* type = leaf(m.operands[0]);
  if (kind_is(m, Kind::of_each_row)) {
    if (!type || type->is(LossType::rate)) {
      fail(m.name, " takes one loss, counterfactual_kl or sensitivity, not ",
           dualfit::to_string(m.operands[0]), ".", type ? " Limit the rate itself." : "");
    }
  } else if (!type || type->is(LossType::rate | LossType::two_views)) {
    fail(m.name, " takes one loss of a row's own prediction, such as log_loss(), not ",
         dualfit::to_string(m.operands[0]), ".");
  }
  if (!m.groups.empty() && !m.operands[0].groups.empty())
    fail("Give `by` to ", m.name, " or to its loss, not to both.");
}

void check_of_weights(const Measure& m) {
  if (!m.groups.empty() || !m.conditions.empty() || m.true_label || m.of_class)
    fail(m.name, " holds for every input, so it takes no where, label, by or of.");
  std::set<std::string> levels;
  for (const Value& level : m.views) levels.insert(level_text(level));
  if (!m.views.empty() && (levels.size() < std::max<std::size_t>(m.views.size(), 2) ||
                           (m.name != "increasing" && m.name != "decreasing")))
    fail("`order` is for increasing and decreasing, and lists two levels or more, each once.");
}

void check_node(const Measure& m, int depth) {
  if (depth > kDeepest) fail("Measures can be nested at most ", kDeepest, " deep.");
  const bool wraps = kind_is(m, Kind::of_measure | Kind::of_loss);
  if (m.name != "sum" && !find_kind(m) && !leaf(m)) {
    fail("There is no measure named ", quote(m.name), ".");
  }
  if (m.name != "sum" && !m.weights.empty()) fail(m.name, " is no sum, so it takes no weights.");
  if (m.operands.size() != (m.name == "sum" ? m.weights.size() : std::size_t{wraps})) {
    fail(m.name, " has the wrong number of measures inside it.");
  }
  for (const Measure& operand : m.operands) check_node(operand, depth + 1);
  check_parameters(m);
  if (const LossType* type = leaf(m)) check_leaf(m, *type);
  if (kind_is(m, Kind::of_loss)) check_tail(m);
  if (kind_is(m, Kind::of_weights)) check_of_weights(m);
  if (kind_is(m, Kind::of_weights) && depth > 0)
    fail(m.name, " stands alone, and cannot be part of another measure.");
  if (kind_is(m, Kind::of_measure)) check_comparison(m);
  if (kind_is(m, Kind::of_each_row) && depth > 0)
    fail(m.name, " stands alone against a number: ", m.name, "(...) <= 0.1.");
  if ((wraps || m.name == "sum") && m.of_class)
    fail("Give `of` to the rate itself, not to ", m.name, ".");
  if (m.name != "sum") return;
  if (!m.groups.empty() || !m.conditions.empty() || m.true_label) {
    fail("Give where, label and by to each term of a sum, not to the sum.");
  }
  for (const Measure& term : m.operands) {
    if (kind_is(term, Kind::quotient) &&
        !(kind_is(term, Kind::objective) && m.operands.size() == 1))
      fail(term.name, " is a quotient, so it stands alone against a number: ", term.name,
           "(...) >= 0.8.");
  }
  copies_by(m);
}

/// `sign` is positive where the measure is held down, negative where it is held up, and 0 for both.
void check_direction(const Measure& m, double sign) {
  if (kind_is(m, Kind::maximum) && sign <= 0)
    fail(m.name, " can only be limited from above (<=), or minimised.");
  if (kind_is(m, Kind::minimum) && sign >= 0)
    fail(m.name, " can only be limited from below: ", m.name, "(...) >= 0.8.");
  for (std::size_t i = 0; i < m.weights.size(); ++i) {
    if (m.weights[i] != 0) check_direction(m.operands[i], sign * m.weights[i]);
  }
}

}  // namespace

Argument parameter_of(const Measure& m) {
  if (const Kind* kind = find_kind(m)) return kind->parameter;
  return leaf(m) ? leaf(m)->parameter : Argument{};
}

bool compares_groups(const Measure& m) { return kind_is(m, Kind::compares); }

std::vector<std::string> copies_by(const Measure& measure) {
  if (compares_groups(measure)) return {};
  std::vector<std::string> by = measure.groups;
  for (const Measure& operand : measure.operands) {
    const std::vector<std::string> inner = copies_by(operand);
    if (!by.empty() && !inner.empty() && by != inner) {
      fail("The terms of a sum must share one `by`, but these have ", some_of(by), " and ",
           some_of(inner), ".");
    }
    if (by.empty()) by = inner;
  }
  return by;
}

bool has_rate(const Measure& measure) {
  bool found = false;
  each_measure(measure, [&found](const Measure& m) {
    found |= kind_is(m, Kind::of_rates) || (leaf(m) && leaf(m)->is(LossType::rate));
  });
  return found;
}

void check(const Measure& measure) { check_node(measure, 0); }

void check(const Constraint& constraint) {
  const Measure& measure = constraint.measure;
  check(measure);
  if (!measure.weights.empty() && kind_is(measure.operands[0], Kind::quotient))
    fail("In a limit, ", measure.operands[0].name,
         " stands alone against a number: ", measure.operands[0].name, "(...) >= 0.8.");
  if (!std::isfinite(constraint.limit)) {
    fail("The limit on ", dualfit::to_string(measure), " must be finite, got ", constraint.limit,
         ".");
  }
  if (kind_is(measure, Kind::bare) && constraint.limit != 0)
    fail(measure.name, " takes no limit. To limit a slope, use slope().");
  if (kind_is(measure, Kind::of_weights) && constraint.limit < 0)
    fail(measure.name, " is never negative, but its limit is ", constraint.limit, ".");
  if (measure.name == "columns_used" && constraint.limit < 1)
    fail("A model needs at least one column, but the limit on columns_used() is ", constraint.limit,
         ".");
  const Relation relation = constraint.relation;
  check_direction(measure, relation == Relation::equal     ? 0
                           : relation == Relation::at_most ? 1
                                                           : -1);
  if (relation == Relation::equal && has_rate(measure)) {
    fail(
        "A rate moves in whole rows, so it cannot be held to ==. Give it a lower and an upper "
        "limit.");
  }
}

void refuse_percentage(const Constraint& constraint) {
  bool sum = false;
  each_measure(constraint.measure, [&sum](const Measure& m) { sum |= m.name == "sum"; });
  if (constraint.limit <= 1 || sum ||
      !(has_rate(constraint.measure) || kind_is(constraint.measure, Kind::of_probabilities)))
    return;
  fail(dualfit::to_string(constraint.measure), " lies between 0 and 1, but its limit is ",
       constraint.limit, ". ",
       constraint.limit <= 100
           ? concat("Did you mean ", *parse_number(concat(constraint.limit, "e-2")), "? ")
           : "",
       "Write a percentage as a share.");
}

void check_objective(const Measure& measure) {
  check(measure);
  const Measure& first = measure.weights.empty() ? measure : measure.operands[0];
  if (kind_is(first, Kind::objective) && (measure.weights.empty() || measure.weights[0] >= 0))
    fail("The objective is minimised, so write -", dualfit::to_string(first), " to make it large.");
  if (kind_is(measure, Kind::quotient | Kind::of_weights)) {
    fail(measure.name, " cannot be the objective. Minimise a loss or a rate, and put a limit on ",
         measure.name, ".");
  }
  if (kind_is(measure, Kind::of_each_row))
    fail(measure.name, " cannot be the objective. Put a limit on it, or minimise a cvar.");
  if (!copies_by(measure).empty()) {
    fail(
        "The objective is one number, so it takes no `by`. Add a term with where= for each group.");
  }
  check_direction(measure, 1);
}

}  // namespace dualfit::detail
