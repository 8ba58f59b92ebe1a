#include "base/decision.hpp"

#include <algorithm>
#include <cmath>

#include "simd/dispatch.hpp"

namespace dualfit::detail {

void softmax(const double* scores, int count, int outputs, double width, double* p, double* log_p) {
  constexpr int kRows = 128;
  constexpr double kNearlyOne = 1.001;  // below it, a sum has lost the digits of the lesser classes
  for (int first = 0; first < count; first += kRows) {
    const int rows = std::min(kRows, count - first);
    double tops[kRows], sums[kRows];
    // The inner loop runs along the rows, where the numbers are adjacent.
    const auto each = [=](auto visit) {
      for (int at = first; at < count * outputs; at += count) {
        for (int r = 0; r < rows; ++r) visit(at + r, r);
      }
    };
    std::copy_n(scores + first, rows, tops), std::fill_n(sums, rows, 0.0);
    each([&](int i, int r) { tops[r] = scores[i] > tops[r] ? scores[i] : tops[r]; });
    each([&, over = 1 / width](int i, int r) { p[i] = (scores[i] - tops[r]) * over; });
    if (log_p) each([&](int i, int) { log_p[i] = p[i]; });
    const int runs = rows == count ? 1 : outputs, length = rows * outputs / runs;
    for (int at = first; at < runs * count; at += count)
      simd::kernels().exponential(p + at, length, 0, 1, 0, p + at);
    each([&](int i, int r) { sums[r] += p[i]; });
    each([&](int i, int r) { p[i] /= sums[r]; });
    if (!log_p) continue;
    for (int r = 0; r < rows; ++r) {
      if (!(sums[r] < kNearlyOne)) {
        sums[r] = std::log(sums[r]);
        continue;
      }
      double others = 0;
      for (int i = first + r; i < count * outputs; i += count) others += log_p[i] < 0 ? p[i] : 0;
      sums[r] = -std::log1p(-others);
    }
    each([&](int i, int r) { log_p[i] -= sums[r]; });
  }
}

}  // namespace dualfit::detail
