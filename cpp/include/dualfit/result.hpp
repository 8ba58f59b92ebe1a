// What happened in a solve, and what a model scores on a set of rows.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "dualfit/measure.hpp"

namespace dualfit {

enum class Status {
  optimal,     ///< every constraint is met, and the objective is within tol of the dual bound
  feasible,    ///< every constraint is met on the training rows
  infeasible,  ///< proved: no model of this class meets them
  unmet,       ///< no model that meets them was found
};

const char* to_string(Status status);

/// One constraint, or one group's copy of a constraint with `by`.
struct Line {
  std::string name;
  std::size_t constraint = 0;  ///< its place in the list of constraints
  Relation relation = Relation::at_most;
  double value = 0;
  double limit = 0;
  double slack = 0;
  bool met = false;
  std::size_t rows = 0;  ///< in the smallest set of rows behind the value
  /// The objective's gain for each unit by which the limit is relaxed: exact under optimal, a
  /// local estimate under feasible, and otherwise NaN.
  double multiplier = 0;
  /// After a fit with `generalize`, an estimate of a rate's value on new rows.
  std::optional<double> expected = std::nullopt;
};

struct Evaluation {
  double objective = 0;
  std::vector<Line> lines;
  std::vector<std::string> warnings;  ///< what the caller should pass on
  std::vector<std::string> notes;     ///< what a reader of the values should know
};

/// One row for each iteration; the tables have a column for each line.
struct History {
  std::vector<double> objective, seconds;
  std::vector<std::vector<double>> values, slacks, multipliers;
};

/// Its objective includes the l2 term.
struct Result : Evaluation {
  Status status = Status::unmet;
  std::string stop_reason;
  /// No model of the class that meets the constraints has a lower objective.
  std::optional<double> dual_bound;
  /// Under infeasible: lines that cannot be met together, though any fewer of them can.
  std::vector<std::size_t> conflict;
  /// Under infeasible, a weight for each line: for every model of the class, the weighted sum of
  /// the lines' violations is at least `least_violation`, which is positive.
  std::vector<double> conflict_weights;
  double least_violation = 0;
  /// The training rows that have a positive multiplier under `every`, in order.
  std::vector<std::size_t> hard_rows;
  History history;
  /// Warnings that quote cells of the training rows. They are not saved with the model.
  std::vector<std::string> cautions;
};

}  // namespace dualfit
