// The kernels on rows and panels, in every usable table.
#include <numeric>

#include "simd_support.hpp"

namespace simd_tests {
namespace {

template <class T>
Panel<T> panel(std::vector<T>& values, int first = 0) {
  return {&values[first * kStride], kStride, kRows};
}

template <class Body>
void each_unit(Body body) {
  for (int r = 0; r < kRows; ++r) {
    for (int u = 0; u < kPanel; ++u) body(r, u);
  }
}

template <class T>
void check_product(const RealKernels<T>& kernels, int m, int lines, int k, bool transposed,
                   bool accumulate) {
  const int n = lines * 64 / static_cast<int>(sizeof(T)), b_row = n + 32, c_row = n + 16;
  const int a_row = transposed ? 1 : k, a_column = transposed ? m : 1;
  INFO(m, " by ", n, " by ", k);
  const auto a = noise<T>(m * k + 1, -1, 1), b = noise<T>(k * b_row + n, -1, 1);
  auto c = noise<T>((m + 1) * c_row);
  Doubles expected = widened(c);
  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < n; ++j) {
      double& sum = expected[i * c_row + j];
      if (!accumulate) sum = 0;
      for (int l = 0; l < k; ++l) sum += double{a[i * a_row + l * a_column]} * b[l * b_row + j];
    }
  }
  kernels.multiply(
      {m, n, k, a.data(), a_row, a_column, b.data(), b_row, c.data(), c_row, accumulate});
  check_close(c, expected, 200);
}

TEST_CASE_TEMPLATE("multiply takes every height of tile, and deep and tall products", T, float,
                   double) {
  each_table([](const Kernels& table) {
    for (int m = 1; m <= 25; ++m)
      check_product(kernels_of<T>(table), m, 1 + m % 3, 7, m % 2, m % 5);
    check_product(kernels_of<T>(table), 5, 1, 0, false, false);
    check_product(kernels_of<T>(table), 139, 3, 261, false, false);
    check_product(kernels_of<T>(table), 50, 1, 513, true, true);
  });
}

/// Thirty rows of the caller's, laid out by rows or by columns.
template <class Source>
struct Given {
  Given(int length, bool packed) : center(noise(length)), factor(noise(length)) {
    for (int j = 0; j < length; ++j) columns.push_back(&values[packed ? j : 30 * j]);
    run = {columns.data(), packed,        sizeof(Source) == 4, packed ? 50 : 1,
           length,         center.data(), factor.data()};
  }
  Source& at(std::size_t r, int j) { return values[run.packed ? 50 * r + j : 30 * j + r]; }

  std::vector<Source> values = noise<Source>(30 * 50);
  Doubles center, factor;
  std::vector<const void*> columns;
  Run run;
};

template <class Body>
void each_source(Body body) {
  std::vector<std::size_t> in_order(19);
  std::iota(in_order.begin(), in_order.end(), 3);
  for (const auto& rows : {in_order, std::vector<std::size_t>{3, 0, 8, 4, 1, 7, 7, 5, 11}}) {
    for (int length : {1, 3, 16, 37}) {
      for (bool packed : {false, true}) {
        INFO(rows.size(), " rows by ", length, ", packed: ", packed);
        body(Given<float>(length, packed), rows), body(Given<double>(length, packed), rows);
      }
    }
  }
}

TEST_CASE_TEMPLATE("gather scales rows, and notices what is not finite", T, float, double) {
  each_table([](const Kernels& table) {
    each_source([&](auto&& x, const std::vector<std::size_t>& rows) {
      const int count = static_cast<int>(rows.size()), length = x.run.length;
      auto out = noise<T>(count * kStride);
      Doubles expected = widened(out);
      for (int r = 0; r < count; ++r) {
        for (int j = 0; j < length; ++j)
          expected[r * kStride + j] = (x.at(rows[r], j) - x.center[j]) * x.factor[j];
      }
      const auto gather = [&] {
        return kernels_of<T>(table).gather(x.run, rows.data(), count, out.data(), kStride);
      };
      x.at(3, length) = x.at(2, 0) = NAN;  // in a column and a row that are not read
      CHECK(gather());
      check_close(out, expected, 2);
      for (std::size_t row : {rows[2], rows.back()}) {
        for (int j : {0, length - 1}) {
          x.at(row, j) = j == 0 ? NAN : -INFINITY;
          CHECK_FALSE(gather());
          x.at(row, j) = 0;
        }
      }
    });
  });
}

TEST_CASE("gather_and_score gives the bits of gather and score") {
  each_table([](const Kernels& table) {
    each_source([&](auto&& x, const std::vector<std::size_t>& rows) {
      const int count = static_cast<int>(rows.size());
      const Doubles weights = noise(kStride);
      const Indices starts(count + 1, 0);
      Doubles out = noise(count * kStride), apart = out, scores = noise(count + 1),
              expected = scores;
      table.dual.gather(x.run, rows.data(), count, apart.data(), kStride);
      table.score({count, kStride, apart.data(), {starts.data(), nullptr, nullptr}}, weights.data(),
                  expected.data());
      CHECK(table.gather_and_score(x.run, rows.data(), count, out.data(), kStride, weights.data(),
                                   scores.data()));
      CHECK((out == apart && scores == expected));
    });
  });
}

TEST_CASE("add_sparse") {
  each_table([](const Kernels& table) {
    const Mixed<double> x(0, 11);
    const Doubles weights = noise(11 * kPanel);
    Doubles z = noise(kRows * kStride), expected = z;
    each_unit([&](int r, int u) {
      for (int f = 0; f < 11; ++f)
        expected[r * kStride + u] += x.at(r, f) * weights[f * kPanel + u];
    });
    table.add_sparse(x.sparse(), weights.data(), panel(z));
    check_close(z, expected);
  });
}

TEST_CASE_TEMPLATE("transpose", T, float, double) {
  each_table([](const Kernels& table) {
    const auto from = noise<T>(kPanel * kPanel);
    auto to = from;
    Doubles expected(from.size());
    for (int i = 0; i < kPanel * kPanel; ++i) expected[i] = from[i % kPanel * kPanel + i / kPanel];
    kernels_of<T>(table).transpose(from.data(), to.data());
    check_close(to, expected, 0);
  });
}

TEST_CASE_TEMPLATE("adam", T, float, double) {
  each_table([](const Kernels& table) {
    const Adam<T> settings{T(0.5), T(0.9), T(0.99), T(0.1)};
    auto gradient = noise<T>(48), weights = noise<T>(48), first = noise<T>(48),
         second = noise<T>(48, 0, 3);
    gradient[5] = weights[5] = first[5] = second[5] = 0;  // a weight that nothing uses
    Doubles m(48), v(48), before = widened(weights);
    for (int i = 0; i < 48; ++i) {
      const double g = gradient[i] + 0.1 * weights[i];
      m[i] = 0.9 * first[i] + 0.1 * g, v[i] = 0.99 * second[i] + 0.01 * g * g;
    }
    kernels_of<T>(table).adam(settings, 48, gradient.data(), weights.data(), first.data(),
                              second.data());
    check_close(gradient, Doubles(48, 0.0), 0);
    check_close(first, m);
    check_close(second, v);
    for (int i = 0; i < 48; ++i) {
      const double step = i == 5 ? 0 : 0.5 * m[i] / std::sqrt(v[i]);
      CHECK(std::abs(before[i] - weights[i] - step) <= 2e-3 * std::abs(step) + 1e-6);
    }
  });
}

TEST_CASE("score, scale_rows and sparse_gram") {
  each_table([](const Kernels& table) {
    for (int stride : {kPad, 3 * kPad, 9 * kPad}) {
      const Mixed<double> x(stride, 16);
      const Doubles weights = noise(x.width), row_weights = noise(kRows);
      Doubles scores = noise(kRows), scaled = noise(kRows * stride),
              gram = noise(x.width * x.width);
      Doubles expected_scores(kRows), expected_scaled(scaled.size()), expected_gram = gram;
      for (int r = 0; r < kRows; ++r) {
        for (int f = 0; f < x.width; ++f) {
          expected_scores[r] += x.at(r, f) * weights[f];
          if (f < stride) expected_scaled[r * stride + f] = row_weights[r] * x.at(r, f);
          for (int g = 0; f >= stride && g <= f; ++g)
            expected_gram[f * x.width + g] += row_weights[r] * x.at(r, f) * x.at(r, g);
        }
      }
      table.score(x.rows(), weights.data(), scores.data());
      table.dual.scale_rows(x.rows(), row_weights.data(), scaled.data(), x.rows().stride);
      table.sparse_gram(x.rows(), row_weights.data(), gram.data(), x.width);
      check_close(scores, expected_scores);
      check_close(scaled, expected_scaled);
      check_close(gram, expected_gram);
    }
  });
}

TEST_CASE("scatter, with and without lists of rows and slots") {
  each_table([](const Kernels& table) {
    const Indices rows = {3, 3, 0, 12, 7, 9, 1}, slots = {2, 0, 0, 1, 2, 2, 0};
    for (int lists = 0; lists < 8; ++lists) {
      const Mixed<double> x(lists & 4 ? 19 * kPad : kPad, 16);
      const Doubles factors = noise(7);
      Doubles sums = noise(3 * x.width), expected = sums;
      for (int i = 0; i < 7; ++i) {
        const int row = lists & 1 ? rows[i] : i, slot = lists & 2 ? slots[i] : 0;
        for (int f = 0; f < x.width; ++f) expected[slot * x.width + f] += factors[i] * x.at(row, f);
      }
      table.scatter(x.rows(), 7, lists & 1 ? rows.data() : nullptr,
                    lists & 2 ? slots.data() : nullptr, factors.data(), sums.data(), x.width);
      check_close(sums, expected);
    }
  });
}

TEST_CASE("manhattan") {
  each_table([](const Kernels& table) {
    const Mixed<double> x(kPad, 16);
    const int dense = kPad - 3;
    const Doubles points = noise(x.width * kPanel);
    Doubles out = noise(kRows * kStride), expected = out;
    each_unit([&](int r, int u) {
      for (int f = 0; f < x.width; ++f) {
        const double z = points[f * kPanel + u];
        if (f < dense || f >= x.stride) expected[r * kStride + u] += std::abs(x.at(r, f) - z);
        if (f >= x.stride) expected[r * kStride + u] -= std::abs(z);
      }
    });
    table.manhattan(x.rows(), dense, points.data(), panel(out));
    check_close(out, expected);
  });
}

TEST_CASE("moments") {
  each_table([](const Kernels& table) {
    const int width = 3 * kPad;
    Doubles x = noise(kRows * width), sums = noise(4 * width), expected = sums;
    const Doubles weights = noise(kRows, 0, 2), shift = noise(width);
    for (int i = 0; i < kRows * width; ++i) {
      if (generator() % 2) x[i] = generator() % 2;
      const int f = i % width;
      expected[f] += weights[i / width] * (x[i] - shift[f]);
      expected[width + f] += weights[i / width] * std::pow(x[i] - shift[f], 2);
      expected[2 * width + f] += x[i] != 0;
      expected[3 * width + f] += x[i] != 0 && x[i] != 1;
    }
    table.moments(x.data(), kRows, width, weights.data(), shift.data(), sums.data());
    check_close(sums, expected);
  });
}

TEST_CASE("exponential and logistic are right to rounding, far into the tails") {
  each_table([](const Kernels& table) {
    for (std::size_t count : {1, 7, 8, 1003}) {
      Doubles x = noise(count, -3, 3);
      for (std::size_t i = 0; i < count; i += 2) x[i] *= 100;
      if (count > 8) x[0] = 0, x[1] = 1e300, x[2] = -1e300;
      Doubles decayed = noise(count + 8), p = decayed, q = p, tail = p;
      Doubles expected_decayed = p, expected_p = p, expected_q = p, expected_tail = p;
      for (std::size_t i = 0; i < count; ++i) {
        expected_decayed[i] = std::exp(std::min(-2 * (x[i] + 0.5), 300.0));
        expected_p[i] = plain_sigmoid(2 * x[i]), expected_q[i] = plain_sigmoid(-2 * x[i]);
        expected_tail[i] = std::log1p(std::exp(-std::abs(2 * x[i])));
      }
      table.exponential(x.data(), count, 0.5, -2, 300, decayed.data());
      table.logistic(x.data(), count, 2, p.data(), q.data(), nullptr);
      check_close(decayed, expected_decayed, 8, 1e-280);
      check_close(p, expected_p, 8, 1e-280);
      table.logistic(x.data(), count, 2, p.data(), q.data(), tail.data());
      check_close(q, expected_q, 8, 1e-280);
      check_close(tail, expected_tail, 8, 1e-280);
    }
  });
}

TEST_CASE("widen") {
  each_table([](const Kernels& table) {
    auto from = noise<float>(2 * kRows * kStride);
    Doubles out = noise(kRows * 70), expected = out;
    for (int r = 0; r < kRows; ++r) {
      for (int u = 0; u < 51; ++u)
        expected[r * 70 + u] = from[(u / kPanel * kRows + r) * kStride + u % kPanel];
    }
    table.widen({from.data(), kStride, kRows * kStride, kRows, 2}, 51, out.data(), 70);
    check_close(out, expected, 0);
  });
}

}  // namespace
}  // namespace simd_tests
