// The measures that are built from others, such as a gap. Each is a row of a table in kinds.cpp.
#pragma once

#include <string>
#include <vector>

#include "plan/builder.hpp"

namespace dualfit::detail {

struct Kind {
  enum Trait : unsigned {
    of_measure = 1 << 0,  ///< it takes a loss or a rate, or a sum of them
    of_loss = 1 << 1,     ///< it takes one loss of a row's own prediction
    of_rates = 1 << 2,    ///< it takes no measure, and is made of rates
    compares = 1 << 3,    ///< it is one number for all the groups of its `by`, not one for each
    maximum = 1 << 4,     ///< a largest value, which can only be held down
    minimum = 1 << 5,     ///< a least value, which can only be held up
    quotient = 1 << 6,    ///< it stands alone against a number, and sets its entry's `parts`
    objective = 1 << 7,   ///< a quotient that may be maximised, alone
    of_probabilities = 1 << 8,  ///< it takes no measure, and lies between 0 and 1
    of_weights = 1 << 12,       ///< it concerns the function, on no rows, and stands alone
    bare = 1 << 13,         ///< it is a constraint by itself, with a limit of 0 that is not written
    of_each_row = 1 << 16,  ///< it stands alone against a number, which holds row by row
  };

  const char* name;
  unsigned traits;
  /// `scope` is already narrowed by the measure's own where, label and by.
  Maybe (*build)(Builder& builder, const Measure& measure, const Among& scope);
  Argument parameter = {};

  bool is(unsigned trait) const { return (traits & trait) != 0; }
};

/// Null for a sum, a loss, a rate or an unknown name.
const Kind* find_kind(const Measure& measure);
/// Whether the measure is of a kind that has any of these traits.
bool kind_is(const Measure& measure, unsigned traits);

}  // namespace dualfit::detail
