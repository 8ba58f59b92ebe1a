// Objectives and constraints: descriptions that hold no data.
#pragma once

#include <cstddef>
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

/// A named measure, or (with the name "sum") a weighted sum of measures and a constant.
struct Measure {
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
