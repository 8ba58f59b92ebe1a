#include "stats/batches.hpp"

#include <algorithm>

#include "base/random.hpp"

namespace dualfit::detail {
namespace {

/// Wealth is read after each batch, and the first is bet on blind, so fewer would widen a bound.
constexpr int kBatches = 64;

PowerSums operator+(const PowerSums& a, const PowerSums& b) {
  return {a.total + b.total, a.first + b.first, a.second + b.second};
}

int bin_of(double x, int bins) { return std::clamp(static_cast<int>(x * bins), 0, bins - 1); }

}  // namespace

double PowerSums::squares_about(double centre) const {
  return std::max(second - centre * (2 * first - centre * total), 0.0);
}

void Bin::add(const Bin& other) {
  rows += other.rows;
  by_weight = by_weight + other.by_weight, by_square = by_square + other.by_square;
  by_cube = by_cube + other.by_cube;
  span = {std::min(span.lower, other.span.lower), std::max(span.upper, other.span.upper)};
}

Bin Bin::mapped(double offset, double factor) const {
  const auto map = [&](const PowerSums& sums) {
    const double first = offset * sums.total + factor * sums.first;
    return PowerSums{sums.total, first,
                     offset * (first + factor * sums.first) + factor * factor * sums.second};
  };
  const double a = offset + factor * span.lower, b = offset + factor * span.upper;
  return {rows, map(by_weight), map(by_square), map(by_cube), {std::min(a, b), std::max(a, b)}};
}

Batches Batches::excess_over(double share) const {
  Batches excess{{0, (1 - share) * (range.upper - range.lower)}, {}};
  for (const std::vector<Bin>& batch : histograms) {
    std::vector<Bin> bins(kBins);
    for (const Bin& bin : batch) {
      const bool above = (bin.span.lower + bin.span.upper) / 2 > share;
      const Bin moved =
          above ? bin.mapped(-share / (1 - share), 1 / (1 - share)) : bin.mapped(0, 0);
      bins[bin_of(moved.span.lower, kBins)].add(moved);
    }
    std::copy_if(bins.begin(), bins.end(), std::back_inserter(excess.histograms.emplace_back()),
                 [](const Bin& bin) { return bin.rows > 0; });
  }
  return excess;
}

Batches deal(const RowValues& rows, Interval range, std::optional<double> max_weight,
             std::uint64_t seed, int bins) {
  const double length = range.upper - range.lower;
  const std::uint64_t key = mix(seed, 0);
  // A bin is its count and then its power sums. Without weights those are one, and hold the count.
  const int stride = max_weight ? 10 : 3;
  const auto add_row = [&](double value, double weight, std::size_t position, double* sums) {
    const double x = length > 0 ? std::clamp((value - range.lower) / length, 0.0, 1.0) : 0;
    const std::size_t batch = mix(key, rows.sample.all().place_of(position)) % kBatches;
    double* next = sums + stride * (batch * bins + bin_of(x, bins));
    const auto add = [&](double c) { *next++ += c, *next++ += c * x, *next++ += c * x * x; };
    if (!max_weight) return add(1);
    const double v = weight / *max_weight;
    *next++ += 1, add(v), add(v * v), add(v * v * v);
  };
  const std::vector<double> sums = rows.sum(stride * kBatches * bins, add_row);

  Batches batches{range, std::vector<std::vector<Bin>>(kBatches)};
  const double* next = sums.data();
  const auto by_power = [&](int power) {
    const double* own = max_weight ? next + 3 * power - 2 : next;
    return PowerSums{own[0], own[1], own[2]};
  };
  for (std::vector<Bin>& batch : batches.histograms) {
    for (int bin = 0; bin < bins; ++bin, next += stride) {
      const Interval span{static_cast<double>(bin) / bins, (bin + 1.0) / bins};
      if (next[0] > 0) batch.push_back({next[0], by_power(1), by_power(2), by_power(3), span});
    }
  }
  return batches;
}

}  // namespace dualfit::detail
