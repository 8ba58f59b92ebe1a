#include "model/kernel/cloud.hpp"

#include <cmath>
#include <cstring>
#include <set>

#include "base/random.hpp"
#include "base/ranges.hpp"
#include "base/triangular.hpp"
#include "simd/dispatch.hpp"

namespace dualfit::detail {
namespace {

constexpr int kAxes = Cloud::kAxes;
constexpr std::size_t kBlocksPerTask = 16;
/// Of the trace. It keeps directions that only rounding gave from being magnified.
constexpr double kRidge = 1e-7;
/// A spread this small beside the mean is the rounding of the mean.
constexpr double kRounded = 1e-13;
/// That a feature must vary in, to be correlated with others. Rows are counted up to the second.
constexpr double kFewestRows = 10, kMostCounted = 10'000;
constexpr double kLoadingStep = 1.0 / 32;  // of a feature's deviation

/// The sum of what add(rows, shares of the weight, sums) adds for each block of labelled rows.
template <class Add>
std::vector<double> average(Team& team, const Design& design, std::size_t length, const Add& add) {
  const Sample& sample = design.sample();
  std::vector<double> sums(length, 0.0);
  PerWorker<Reader<double>> readers(team);
  sum_blocks(team, divide_up(sample.labeled(), kBlockRows),
             std::max(kBlocksPerTask, length / (8 * kBlockRows)), length, sums.data(),
             [&](std::size_t b, int worker, double* partial) {
               const RowList rows = block_of(b, sample.labeled());
               double shares[kBlockRows];
               for (int r = 0; r < rows.count; ++r)
                 shares[r] = sample.weight(rows[r]) / sample.all_weight();
               add(design.read(rows, nullptr, readers[worker]), shares, partial);
             });
  sample.peers().sum(sums);
  return sums;
}

/// Calls visit(position, value) for the numbers that row r stores.
template <class Visit>
void each_entry(const simd::Rows<double>& x, int r, const Visit& visit) {
  for (int p = 0; p < x.stride; ++p) visit(p, x.dense[r * x.stride + p]);
  for (int e = x.sparse.start[r]; e < x.sparse.start[r + 1]; ++e)
    visit(x.sparse.index[e], x.sparse.value[e]);
}

/// The covariance times kAxes directions.
Buffer<double> covariance_times(Team& team, const Design& design, const std::vector<double>& mean,
                                const Buffer<double>& directions) {
  double offset[kAxes] = {};
  for (std::size_t i = 0; i < directions.size(); ++i)
    offset[i % kAxes] -= mean[i / kAxes] * directions[i];
  const simd::Kernels& kernels = simd::kernels();
  const auto add = [&](const simd::Rows<double>& x, const double* shares, double* sums) {
    alignas(64) double along[kBlockRows * kAxes];
    for (int r = 0; r < x.count; ++r) std::copy_n(offset, kAxes, along + r * kAxes);
    kernels.dual.multiply({x.count, kAxes, x.stride, x.dense, x.stride, 1, directions.data(), kAxes,
                           along, kAxes, true});
    kernels.add_sparse(x.sparse, directions.data(), {along, kAxes, x.count});
    for (int i = 0; i < x.count * kAxes; ++i) along[i] *= shares[i / kAxes];
    kernels.dual.multiply(
        {x.stride, kAxes, x.count, x.dense, 1, x.stride, along, kAxes, sums, kAxes, true});
    for (int r = 0; r < x.count; ++r) {
      for (int e = x.sparse.start[r]; e < x.sparse.start[r + 1]; ++e) {
        double* sum = sums + static_cast<std::ptrdiff_t>(x.sparse.index[e]) * kAxes;
        for (int k = 0; k < kAxes; ++k) sum[k] += x.sparse.value[e] * along[r * kAxes + k];
      }
    }
  };
  const std::vector<double> product = average(team, design, directions.size(), add);
  return {product.begin(), product.end()};
}

/// y times the inverse of U, where U'U = other' y.
Buffer<double> normalised(Team& team, Buffer<double> y, const Buffer<double>& other) {
  const int width = count_of(y) / kAxes;
  Buffer<double> u(kAxes * kAxes);
  simd::kernels().dual.multiply(
      {kAxes, kAxes, width, other.data(), 1, kAxes, y.data(), kAxes, u.data(), kAxes, false});
  double trace = 0;
  for (int k = 0; k < kAxes; ++k) trace += u[k * (kAxes + 1)];
  for (int k = 0; k < kAxes; ++k) u[k * (kAxes + 1)] += kRidge * trace;
  if (!cholesky(team, kAxes, u.data())) return Buffer<double>(y.size(), 0.0);  // no spread at all
  for (double* row = y.data(); row < y.data() + y.size(); row += kAxes) {
    for (int k = 0; k < kAxes; ++k) {
      row[k] /= u[k * (kAxes + 1)];
      for (int l = k + 1; l < kAxes; ++l) row[l] -= row[k] * u[k * kAxes + l];
    }
  }
  return y;
}

}  // namespace

Cloud::Cloud(Team& team, const Design& design) {
  const Layout& layout = design.encoding().layout;
  const std::size_t width = layout.width;
  mean = average(team, design, width, [](const auto& x, const double* shares, double* sums) {
    simd::kernels().scatter(x, x.count, nullptr, nullptr, shares, sums, 0);
  });
  const std::vector<double> sums =
      average(team, design, 4 * width, [&](const auto& x, const double* shares, double* partial) {
        for (int r = 0; r < x.count; ++r) {
          each_entry(x, r, [&](std::size_t p, double value) {
            const double apart = std::abs(value - mean[p]);
            partial[4 * p] += shares[r];
            partial[4 * p + 1] += shares[r] * apart;
            partial[4 * p + 2] += shares[r] * apart * apart;
            partial[4 * p + 3] += shares[r] * apart * apart * apart * apart;
          });
        }
      });
  variance = deviation = kurtosis = std::vector<double>(width, 0.0);
  for (const std::size_t p : layout.positions) {
    const double zeros = static_cast<int>(p) < layout.stride ? 0 : std::max(1 - sums[4 * p], 0.0);
    deviation[p] = sums[4 * p + 1] + zeros * std::abs(mean[p]);
    variance[p] = sums[4 * p + 2] + zeros * mean[p] * mean[p];
    if (deviation[p] <= kRounded * std::abs(mean[p])) deviation[p] = variance[p] = 0;
    const double fourth = sums[4 * p + 3] + zeros * std::pow(mean[p], 4);
    if (variance[p] > 0) kurtosis[p] = fourth / variance[p] / variance[p];
  }
}

// Nystrom's approximation, on random directions that one product has turned towards the main ones.
Buffer<double> Cloud::axes(Team& team, const Design& design, std::uint64_t seed) const {
  const std::vector<int>& positions = design.encoding().layout.positions;
  Buffer<double> directions(mean.size() * kAxes, 0.0);
  for (std::size_t f = 0; f < positions.size(); ++f) {
    for (std::size_t k = 0; k < kAxes && variance[positions[f]] > 0; ++k)
      directions[positions[f] * std::size_t{kAxes} + k] = uniform(seed, f * kAxes + k) - 0.5;
  }
  const auto product = [&] {
    Buffer<double> y = covariance_times(team, design, mean, directions);
    for (std::size_t i = 0; i < y.size(); ++i) y[i] *= variance[i / kAxes] > 0;
    return y;
  };
  const Buffer<double> turned = product();
  directions = normalised(team, turned, turned);
  return blurred(normalised(team, product(), directions), design);
}

// The draws follow from the saved seed, so landmarks show the loadings. A feature's covariances
// with the rest are a row's own values, if only that row has it; so such a feature gets none. The
// others are rounded, or their sum would give it away, as those of a column's levels do.
Buffer<double> Cloud::blurred(Buffer<double> loadings, const Design& design) const {
  const double most = *std::max_element(kurtosis.begin(), kurtosis.end());
  const auto needed = static_cast<std::size_t>(std::min(kMostCounted, kFewestRows * most + 1));
  const auto rows = static_cast<double>(distinct_rows(design, needed));
  for (std::size_t i = 0; i < loadings.size(); ++i) {
    const double step = kLoadingStep * std::sqrt(variance[i / kAxes]);
    const bool shared = step > 0 && kFewestRows * kurtosis[i / kAxes] <= rows;
    loadings[i] = shared ? std::round(loadings[i] / step) * step : 0;
  }
  return loadings;
}

std::size_t distinct_rows(const Design& design, std::size_t most) {
  const Sample& sample = design.sample();
  std::set<std::uint64_t> seen;
  Reader<double> reader;
  for (std::size_t b = 0; b * kBlockRows < sample.labeled() && seen.size() < most; ++b) {
    const simd::Rows<double> x = design.read(block_of(b, sample.labeled()), nullptr, reader);
    for (int r = 0; r < x.count; ++r) {
      std::uint64_t hash = 0;
      each_entry(x, r, [&](int position, double value) {
        std::uint64_t bits;
        std::memcpy(&bits, &value, sizeof bits);
        if (value != 0) hash += mix(bits, position);
      });
      seen.insert(hash);
    }
  }
  for (const auto& [theirs] : sample.peers().gather(std::vector(seen.begin(), seen.end())))
    seen.insert(theirs.begin(), theirs.end());
  return std::min(seen.size(), most);
}

}  // namespace dualfit::detail
