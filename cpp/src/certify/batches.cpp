#include "certify/batches.hpp"

#include <algorithm>

#include "base/random.hpp"

namespace dualfit::detail {
namespace {

/// Wealth is read after each batch, and the first is bet on blind, so fewer would widen a bound.
constexpr int kBatches = 64;
constexpr int kSumsPerHeap = 7;

PowerSums operator+(const PowerSums& a, const PowerSums& b) {
  return {a.total + b.total, a.first + b.first, a.second + b.second};
}

int bin_of(double x, int bins) { return std::clamp(static_cast<int>(x * bins), 0, bins - 1); }

}  // namespace

double PowerSums::squares_about(double centre) const {
  return std::max(second - centre * (2 * first - centre * total), 0.0);
}

void Heap::add(const Heap& other) {
  rows += other.rows;
  by_weight = by_weight + other.by_weight, by_square = by_square + other.by_square;
  span = {std::min(span.lower, other.span.lower), std::max(span.upper, other.span.upper)};
}

Heap Heap::mapped(double offset, double factor) const {
  const auto map = [&](const PowerSums& sums) {
    const double first = offset * sums.total + factor * sums.first;
    return PowerSums{sums.total, first,
                     offset * (first + factor * sums.first) + factor * factor * sums.second};
  };
  const double a = offset + factor * span.lower, b = offset + factor * span.upper;
  return {rows, map(by_weight), map(by_square), {std::min(a, b), std::max(a, b)}};
}

Batches Batches::excess_over(double share) const {
  Batches excess{{0, (1 - share) * (range.upper - range.lower)}, {}};
  for (const std::vector<Heap>& batch : heaps) {
    std::vector<Heap> bins(kBins);
    for (const Heap& heap : batch) {
      const bool above = (heap.span.lower + heap.span.upper) / 2 > share;
      const Heap moved =
          above ? heap.mapped(-share / (1 - share), 1 / (1 - share)) : heap.mapped(0, 0);
      bins[bin_of(moved.span.lower, kBins)].add(moved);
    }
    std::copy_if(bins.begin(), bins.end(), std::back_inserter(excess.heaps.emplace_back()),
                 [](const Heap& heap) { return heap.rows > 0; });
  }
  return excess;
}

Batches deal(const RowValues& rows, Interval range, std::optional<double> max_weight,
             std::uint64_t seed, int bins) {
  const double length = range.upper - range.lower;
  const std::uint64_t key = mix(seed, 0);
  const auto add_row = [&](double value, double weight, std::size_t position, double* sums) {
    const double x = length > 0 ? std::clamp((value - range.lower) / length, 0.0, 1.0) : 0;
    const double v = max_weight ? weight / *max_weight : 1;
    const std::size_t batch = mix(key, rows.sample.all().place_of(position)) % kBatches;
    double* heap = sums + kSumsPerHeap * (batch * bins + bin_of(x, bins));
    *heap++ += 1;
    for (const double c : {v, v * v}) *heap++ += c, *heap++ += c * x, *heap++ += c * x * x;
  };
  const std::vector<double> sums = rows.sum(kSumsPerHeap * kBatches * bins, add_row);

  Batches batches{range, std::vector<std::vector<Heap>>(kBatches)};
  const double* s = sums.data();
  for (std::vector<Heap>& batch : batches.heaps) {
    for (int bin = 0; bin < bins; ++bin, s += kSumsPerHeap) {
      const Interval span{static_cast<double>(bin) / bins, (bin + 1.0) / bins};
      if (s[0] > 0) batch.push_back({s[0], {s[1], s[2], s[3]}, {s[4], s[5], s[6]}, span});
    }
  }
  return batches;
}

}  // namespace dualfit::detail
