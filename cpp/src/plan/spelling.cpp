// The text form of measures and constraints.
#include <cmath>

#include "base/text.hpp"
#include "dualfit/result.hpp"
#include "loss/loss.hpp"
#include "plan/grammar.hpp"
#include "plan/kinds.hpp"

namespace dualfit {
namespace {

using namespace detail;

/// The columns of an array are named by their index.
std::string column_text(const std::string& name) {
  const std::optional<double> index = parse_number(name);
  const bool plain =
      index && *index >= 0 && *index < 1e9 && name == std::to_string(std::lround(*index));
  return plain ? name : quote(name);
}

template <class Item, class Spell>
std::string one_or_list(const std::vector<Item>& items, Spell spell) {
  std::vector<std::string> parts;
  for (const Item& item : items) parts.push_back(spell(item));
  return parts.size() == 1 ? parts[0] : "[" + join(parts) + "]";
}

std::string sum_text(const Measure& sum) {
  std::string text;
  const auto add = [&text](double weight, const std::string& term) {
    text += text.empty() ? (weight < 0 ? "-" : "") : (weight < 0 ? " - " : " + ");
    text += term;
  };
  for (std::size_t i = 0; i < std::min(sum.operands.size(), sum.weights.size()); ++i) {
    const Measure& operand = sum.operands[i];
    const std::string term =
        operand.name == "sum" ? "(" + sum_text(operand) + ")" : to_string(operand);
    const double size = std::abs(sum.weights[i]);
    add(sum.weights[i], size == 1 ? term : concat(size, " * ", term));
  }
  if (sum.number != 0 || text.empty()) add(sum.number, number_text(std::abs(sum.number)));
  return text;
}

}  // namespace

std::string detail::to_string(const Condition& condition) {
  const auto& range = condition.between;
  return concat(column_text(condition.column), ": ",
                range ? concat("between(", range->first, ", ", range->second, ")")
                      : one_or_list(condition.values, literal));
}

std::string to_string(const Measure& m) {
  if (m.name == "sum") return sum_text(m);
  if (kind_is(m, Kind::of_weights) && !m.column.empty())
    return concat(m.name, "(", column_text(m.column),
                  m.views.empty() ? "" : ", order=" + one_or_list(m.views, literal), ")");
  std::vector<std::string> arguments;
  const LossType* type = find_loss(m.name, LossType::classifier | LossType::regressor);
  for (const Measure& operand : m.operands) arguments.push_back(to_string(operand));
  if (m.custom) arguments.push_back("name=" + quote(m.custom->name));
  if (type && type->is(LossType::two_views | LossType::reference))
    arguments.push_back(column_text(m.column));
  for (const Value& view : m.views) arguments.push_back(literal(view));
  const bool spares_none = m.name == "every" && m.number == 0;
  if (const char* name = parameter_of(m).name; name && !spares_none)
    arguments.push_back(concat(name, "=", m.number));
  if (!m.groups.empty()) {
    const bool first = compares_groups(m) && m.operands.empty();
    arguments.push_back((first ? "" : "by=") + one_or_list(m.groups, column_text));
  }
  if (m.of_class) arguments.push_back("of=" + literal(*m.of_class));
  if (m.true_label) arguments.push_back("label=" + literal(*m.true_label));
  std::vector<std::string> conditions;
  for (const Condition& condition : m.conditions)
    conditions.push_back(detail::to_string(condition));
  if (!conditions.empty()) arguments.push_back("where={" + join(conditions) + "}");
  return m.name + "(" + join(arguments) + ")";
}

std::string to_string(const Constraint& c) {
  if (kind_is(c.measure, Kind::bare)) return to_string(c.measure);
  const char* relation = c.relation == Relation::at_most    ? " <= "
                         : c.relation == Relation::at_least ? " >= "
                                                            : " == ";
  return concat(to_string(c.measure), relation, c.limit);
}

const char* to_string(Status status) {
  constexpr const char* kNames[] = {"optimal", "feasible", "infeasible", "unmet"};
  return kNames[static_cast<int>(status)];
}

}  // namespace dualfit
