// From a classifier's scores to its decision and its probabilities.
#pragma once

#include <cstddef>

namespace dualfit::detail {

/// The class that a row's scores choose, ties going to the first. The one rule for every decision.
inline int decide(const double* scores, int outputs, std::ptrdiff_t stride) {
  if (outputs == 1) return scores[0] > 0;
  int best = 0;
  for (int k = 1; k < outputs; ++k) {
    if (scores[k * stride] > scores[best * stride]) best = k;
  }
  return best;
}

/// The softmax of scores / width, for several outputs. `log_p` may be null.
void softmax(const double* scores, int count, int outputs, double width, double* p, double* log_p);

}  // namespace dualfit::detail
