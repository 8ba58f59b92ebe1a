// Objectives and constraints: descriptions that hold no data.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dualfit/table.hpp"

namespace dualfit {

/// A user's own loss. `evaluate` is called on batches of rows, from several threads at once.
class CustomLoss {
 public:
  virtual ~CustomLoss() = default;

  /// `scores` and `gradients` are `outputs` arrays of `rows` numbers, one after another. There is
  /// one output for a regressor and for two classes (the logit of the second), else one a class.
  /// A target is the index of the row's class, or the number to predict.
  virtual void evaluate(std::size_t rows, std::size_t outputs, const double* scores,
                        const double* targets, double* values, double* gradients) const = 0;

  std::string name = "custom_loss";
  /// Whether the loss is convex in the scores. Proofs of optimality rest on this claim.
  bool convex = false;
  /// The least and the greatest value that the loss can take, if it is bounded.
  std::optional<std::pair<double, double>> range;
};

/// Rows whose `column` is one of `values`, or else lies in [between.first, between.second).
struct Condition {
  std::string column;
  std::vector<Value> values;
  std::optional<std::pair<double, double>> between = std::nullopt;
};

struct Between {
  double low, high;
};

/// For `where`: the rows with low <= x < high.
inline Between between(double low, double high) { return {low, high}; }

/// One column's name, or several.
struct Names {
  Names() = default;
  Names(const char* name) : list{name} {}
  Names(std::string name) : list{std::move(name)} {}
  Names(std::initializer_list<std::string> names) : list(names) {}
  Names(std::vector<std::string> names) : list(std::move(names)) {}

  std::vector<std::string> list;
};

/// A named measure, or (with the name "sum") a weighted sum of measures and a constant.
/// catalogue.hpp has the functions and operators that make them.
struct Measure {
  /// One copy of the measure for each group.
  [[nodiscard]] Measure by(Names columns) const;
  /// Only the rows with this value, with one of these values, or in this range.
  [[nodiscard]] Measure where(std::string name_of_column, Value value) const;
  [[nodiscard]] Measure where(std::string name_of_column, std::vector<Value> values) const;
  [[nodiscard]] Measure where(std::string name_of_column,
                              std::initializer_list<Value> values) const {
    return where(std::move(name_of_column), std::vector<Value>(values));
  }
  [[nodiscard]] Measure where(std::string name_of_column, Between range) const;
  /// Only the rows of this true class.
  [[nodiscard]] Measure label(Value value) const;
  /// The class that a rate counts.
  [[nodiscard]] Measure of(Value value) const;

  std::string name = "sum";
  std::vector<Measure> operands;  ///< the terms of a sum; what gap, ratio, deviation or cvar is of
  std::vector<double> weights;    ///< of the terms of a sum
  double number = 0;              ///< a sum's constant, or delta, quantile or alpha
  std::string column;             ///< of churn and the counterfactuals
  std::vector<Value> views;       ///< the two values that a counterfactual compares
  std::shared_ptr<const CustomLoss> custom;

  std::vector<Condition> conditions;
  std::optional<Value> true_label;
  std::optional<Value> of_class;
  std::vector<std::string> groups;
};

enum class Relation { at_most, at_least, equal };

struct Constraint {
  Measure measure;
  Relation relation = Relation::at_most;
  double limit = 0;
};

/// The text form, which is the Python spelling: "recall(by='race') >= 0.7".
std::string to_string(const Measure& measure);
std::string to_string(const Constraint& constraint);

}  // namespace dualfit
