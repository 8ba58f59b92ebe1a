#include "dualfit/catalogue.hpp"

namespace dualfit {
namespace {

Measure reading(const char* name, std::string column, std::vector<Value> views = {}) {
  Measure measure = named(name);
  measure.column = std::move(column);
  measure.views = std::move(views);
  return measure;
}

/// One flat sum.
Measure combine(double a_factor, const Measure& a, double b_factor, const Measure& b) {
  Measure sum;
  for (const auto& [factor, part] : {std::pair(a_factor, &a), std::pair(b_factor, &b)}) {
    if (part->name != "sum") {
      sum.operands.push_back(*part);
      sum.weights.push_back(factor);
      continue;
    }
    sum.operands.insert(sum.operands.end(), part->operands.begin(), part->operands.end());
    for (double weight : part->weights) sum.weights.push_back(factor * weight);
    sum.number += factor * part->number;
    // Kept, so that they are refused with advice and not lost.
    sum.conditions.insert(sum.conditions.end(), part->conditions.begin(), part->conditions.end());
    sum.groups.insert(sum.groups.end(), part->groups.begin(), part->groups.end());
    if (part->true_label) sum.true_label = part->true_label;
    if (part->of_class) sum.of_class = part->of_class;
  }
  const bool bare =
      sum.conditions.empty() && sum.groups.empty() && !sum.true_label && !sum.of_class;
  const bool single = sum.operands.size() == 1 && sum.weights == std::vector<double>{1.0};
  return bare && single && sum.number == 0 ? sum.operands[0] : sum;
}

}  // namespace

Measure Measure::by(Names columns) const {
  Measure measure = *this;
  measure.groups = std::move(columns.list);
  return measure;
}

Measure Measure::where(std::string name_of_column, Value value) const {
  return where(std::move(name_of_column), std::vector<Value>{std::move(value)});
}

Measure Measure::where(std::string name_of_column, std::vector<Value> values) const {
  Measure measure = *this;
  measure.conditions.push_back({std::move(name_of_column), std::move(values)});
  return measure;
}

Measure Measure::where(std::string name_of_column, Between range) const {
  Measure measure = *this;
  measure.conditions.push_back({std::move(name_of_column), {}, std::pair(range.low, range.high)});
  return measure;
}

Measure Measure::label(Value value) const {
  Measure measure = *this;
  measure.true_label = std::move(value);
  return measure;
}

Measure Measure::of(Value value) const {
  Measure measure = *this;
  measure.of_class = std::move(value);
  return measure;
}

Measure named(std::string name, double number) {
  Measure measure;
  measure.name = std::move(name);
  measure.number = number;
  return measure;
}

Measure named(std::string name, Measure inner, double number) {
  Measure measure = named(std::move(name), number);
  measure.operands.push_back(std::move(inner));
  return measure;
}

Measure custom_loss(std::shared_ptr<const CustomLoss> loss) {
  Measure measure = named("custom_loss");
  measure.custom = std::move(loss);
  return measure;
}

Measure churn(std::string column) { return reading("churn", std::move(column)); }

Measure counterfactual_kl(std::string column, Value a, Value b) {
  return reading("counterfactual_kl", std::move(column), {std::move(a), std::move(b)});
}

Measure counterfactual_flip_rate(std::string column, Value a, Value b) {
  return reading("counterfactual_flip_rate", std::move(column), {std::move(a), std::move(b)});
}

Constraint increasing(std::string column, std::vector<Value> order) {
  return reading("increasing", std::move(column), std::move(order)) <= 0;
}

Constraint decreasing(std::string column, std::vector<Value> order) {
  return reading("decreasing", std::move(column), std::move(order)) <= 0;
}

Constraint convex(std::string column) { return reading("convex", std::move(column)) <= 0; }
Constraint concave(std::string column) { return reading("concave", std::move(column)) <= 0; }
Measure slope(std::string column) { return reading("slope", std::move(column)); }

Measure sensitivity(std::string column, double step) {
  Measure measure = reading("sensitivity", std::move(column));
  measure.number = step;
  return measure;
}

Measure operator+(const Measure& a, const Measure& b) { return combine(1, a, 1, b); }
Measure operator+(const Measure& m, double constant) { return m + named("sum", constant); }
Measure operator+(double constant, const Measure& m) { return m + constant; }
Measure operator-(const Measure& a, const Measure& b) { return combine(1, a, -1, b); }
Measure operator-(const Measure& m, double constant) { return m - named("sum", constant); }
Measure operator-(double constant, const Measure& m) { return named("sum", constant) - m; }
Measure operator-(const Measure& m) { return -1 * m; }
Measure operator*(double factor, const Measure& m) { return combine(factor, m, 0, {}); }
Measure operator*(const Measure& m, double factor) { return factor * m; }
Measure operator/(const Measure& m, double divisor) { return (1 / divisor) * m; }

Constraint operator<=(Measure m, double limit) { return {std::move(m), Relation::at_most, limit}; }
Constraint operator>=(Measure m, double limit) { return {std::move(m), Relation::at_least, limit}; }
Constraint operator==(Measure m, double limit) { return {std::move(m), Relation::equal, limit}; }
Constraint operator<=(const Measure& a, const Measure& b) { return a - b <= 0; }
Constraint operator>=(const Measure& a, const Measure& b) { return a - b >= 0; }
Constraint operator==(const Measure& a, const Measure& b) { return a - b == 0; }

}  // namespace dualfit
