// Kernels are tested against plain loops in double. Outputs start as random numbers and are
// compared whole, so a write outside a kernel's own part shows too.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "simd/dispatch.hpp"

namespace simd_tests {

using namespace dualfit::simd;
using Doubles = std::vector<double>;
using Indices = std::vector<std::int32_t>;

constexpr int kRows = 13, kStride = kPanel + 16;

inline std::mt19937 generator;

template <class T = double>
std::vector<T> noise(std::size_t count, double low = -2, double high = 2) {
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(low + (high - low) * (generator() / 0x1p32));
  return values;
}

template <class T>
Doubles widened(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

/// Errors are relative to the expected value, or to `floor` if that is larger.
template <class T>
void check_close(const std::vector<T>& found, const Doubles& expected, double epsilons = 100,
                 double floor = 1) {
  REQUIRE(found.size() == expected.size());
  const double tolerance = epsilons * std::numeric_limits<T>::epsilon();
  std::size_t i = 0;
  while (i + 1 < found.size() &&
         std::abs(found[i] - expected[i]) <= tolerance * std::max(floor, std::abs(expected[i])))
    ++i;
  INFO("at index ", i, ": ", found[i], " against ", expected[i]);
  CHECK(std::abs(found[i] - expected[i]) <= tolerance * std::max(floor, std::abs(expected[i])));
}

template <class Body>
void each_table(Body body) {
  for (const Kernels* table : usable_kernels()) {
    INFO("table ", std::string(table->name));
    generator.seed(0);
    body(*table);
  }
}

/// Random rows, both as the kernels take them and written out in full. Row 0 has no sparse entry.
template <class T>
struct Mixed {
  Mixed(int dense_width, int sparse_width) : stride(dense_width), width(stride + sparse_width) {
    for (int r = 0; r < kRows; ++r) {
      for (int f = 0; f < width; ++f) {
        const bool kept = f < stride || (r > 0 && generator() % 3 == 0);
        const T x = kept ? noise<T>(1)[0] : 0;
        full.push_back(x);
        if (f < stride) dense.push_back(x);
        if (f >= stride && kept) index.push_back(f), value.push_back(x);
      }
      start.push_back(static_cast<std::int32_t>(index.size()));
    }
  }
  Sparse<T> sparse() const { return {start.data(), index.data(), value.data()}; }
  Rows<T> rows() const { return {kRows, stride, dense.data(), sparse()}; }
  double at(int r, int f) const { return full[r * width + f]; }

  int stride, width;
  std::vector<T> dense, value;
  Indices start{0}, index;
  Doubles full;
};

inline double plain_sigmoid(double z) { return 1 / (1 + std::exp(-z)); }

}  // namespace simd_tests
