// An additive model, as tables in the units of its input.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dualfit/table.hpp"

namespace dualfit {

/// One side of a table: its knots, and then its levels.
struct EffectAxis {
  std::string column;
  /// A number's effect is linear between these, and flat beyond them.
  std::vector<double> knots;
  /// A text's levels, or a number's special codes. Nothing stands for a missing value.
  std::vector<std::optional<Value>> levels;
  /// Whether one more entry follows, for all the levels that are not listed.
  bool others = false;
  /// Of the training rows, at each entry.
  std::vector<double> shares;
};

struct Effect {
  std::vector<EffectAxis> axes;  ///< one for a column, two for a pair
  /// For each output, a table in which the last axis runs fastest.
  std::vector<std::vector<double>> values;
};

/// A row's score is the intercept plus its entry in each term.
struct Effects {
  std::vector<Effect> terms;
  std::vector<double> intercepts;  ///< for each output
};

}  // namespace dualfit
