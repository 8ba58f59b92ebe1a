#include "stats/row_values.hpp"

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

}  // namespace dualfit::detail
