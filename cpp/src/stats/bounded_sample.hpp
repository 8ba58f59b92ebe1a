// Held-out values of a bounded loss: what the betting bounds read.
#pragma once

#include <cstddef>

namespace dualfit::detail {

// A view; the caller keeps the arrays alive. The range and `max_weight` must be known before the
// rows are seen. The order of the rows must not depend on their values: shuffle them once.
struct BoundedSample {
  const double* values = nullptr;
  std::size_t size = 0;
  double low = 0;
  double high = 1;
  const double* weights = nullptr;  // importance weights, never counts; null for equal weights
  double max_weight = 1;
};

// Throws std::invalid_argument if a value or a weight lies outside its declared range.
void require_valid(const BoundedSample& sample);

}  // namespace dualfit::detail
