// From fitted terms to the class of models that the exact solver searches.
#pragma once

#include "model/curves/fitted_term.hpp"

namespace dualfit::detail {

struct Frozen {
  std::vector<AdditiveTerm> terms;
  /// For each output, where the solver starts: each coordinate's weight, and then the constant.
  std::vector<std::vector<double>> weights;
};

/// The waves that the rows settle best stay free. A term's other waves become one coordinate, in
/// the proportions that were fitted, unless the class is to be `whole`.
Frozen freeze(const Residuals& rows, const std::vector<FittedTerm>& fitted, bool whole);

}  // namespace dualfit::detail
