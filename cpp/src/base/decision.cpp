#include "base/decision.hpp"

#include <algorithm>
#include <cmath>

#include "simd/dispatch.hpp"

namespace dualfit::detail {

void softmax(const double* scores, int count, int outputs, double width, double* p, double* log_p) {
  const int size = count * outputs;
  for (int r = 0; r < count; ++r) {
    const double top = scores[decide(scores + r, outputs, count) * count + r];
    for (int i = r; i < size; i += count) p[i] = (scores[i] - top) / width;
  }
  if (log_p) std::copy_n(p, size, log_p);
  simd::kernels().exponential(p, size, 0, 1, 0, p);
  for (int r = 0; r < count; ++r) {
    double sum = 0;
    for (int i = r; i < size; i += count) sum += p[i];
    for (int i = r; i < size; i += count) p[i] /= sum;
    const double log_sum = log_p ? std::log(sum) : 0;
    for (int i = r; log_p && i < size; i += count) log_p[i] -= log_sum;
  }
}

}  // namespace dualfit::detail
