#include "stats/row_values.hpp"

#include <algorithm>
#include <cmath>

#include "data/selection.hpp"

namespace dualfit::detail {

RowValues RowValues::by_unit(double floor) const {
  if (!units) return *this;
  std::vector<double> weights(units->count(), 0.0), sums = weights;
  each(0, sample.size(), [&](double value, double weight, std::size_t position) {
    weights[units->of(position)] += weight;
    sums[units->of(position)] += weight * std::max(value, floor);
  });
  units->pool(weights), units->pool(sums);

  // A unit stands at its first row, and the others are not chosen.
  const auto arrays = std::make_shared<Buffer<double>>(2 * sample.size());
  double *const means = arrays->data(), *const factors = means + sample.size();
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const int unit = units->of(i);
    factors[i] = units->leads(i) ? weights[unit] / sample.weight(i) : 0;
    if (factors[i] != 0) means[i] = sums[unit] / weights[unit];
  }
  return {team, sample, cell_of, counts, {{1, means}}, factors, factors, nullptr, arrays};
}

double RowValues::upper_quantile(double share) const {
  std::vector<Weighted> parts(divide_up(sample.size(), kRangeRows));
  each_range(team, sample.size(), [&](std::size_t first, std::size_t end) {
    Weighted part;
    each(first, end, [&](double value, double weight, auto) { part.emplace_back(value, weight); });
    parts[first / kRangeRows] = std::move(part);
  });
  return pooled_upper_quantile(team, sample.peers(), std::move(parts), share);
}

std::vector<std::pair<double, std::size_t>> RowValues::largest(std::size_t count) const {
  std::vector<std::pair<double, std::size_t>> all;
  each(0, sample.size(), [&](double value, auto, std::size_t i) {
    if (!std::isnan(value)) all.emplace_back(value, i);
  });
  count = std::min(count, all.size());
  std::partial_sort(all.begin(), all.begin() + count, all.end(), std::greater());
  all.resize(count);
  return all;
}

}  // namespace dualfit::detail
