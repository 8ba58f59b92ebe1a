#include "data/transform.hpp"

namespace dualfit::detail {

namespace {

/// The range over the slots of the sum of term(feature, value). Between them, a convex sum is less.
template <class Term>
Interval over_slots(const ColumnTransform& column, const Term& term) {
  Interval all{kInfinity, -kInfinity};
  for (int slot = 0; slot < column.slots(); ++slot) {
    double sum = 0;
    column.encode_place(slot, [&](int feature, double value) { sum += term(feature, value); });
    all.include(sum);
  }
  return all;
}

}  // namespace

void ColumnTransform::encode_place(double place,
                                   const std::function<void(int, double)>& put) const {
  std::vector<double> values(curves->count, kNaN);
  if (!std::isnan(place)) curves->write(place, slots(), values.data());
  for (int j = 0; j < curves->count; ++j) put(first + j, values[j]);
}

Interval ColumnTransform::range(Interval raw, const std::function<double(int)>& weight) const {
  if (curves) return over_slots(*this, [&](int f, double value) { return weight(f) * value; });
  Interval total{0, 0};
  for (int f = first + !text; f < first + features(); ++f) total.include(weight(f));
  if (text) return total;  // the indicators sum to at most 1
  total.add(weight(first) * factor,
            {std::fmin(raw.lower, fill) - center, std::fmax(raw.upper, fill) - center});
  return total;
}

double ColumnTransform::largest_square(Interval raw) const {
  if (curves) return over_slots(*this, [](int, double value) { return value * value; }).upper;
  const Interval own = range(raw, [this](int f) { return f == first; });
  return std::pow(own.magnitude(), 2) + features() - 1;
}

void ColumnTransform::add_names(std::vector<std::string>& names) const {
  for (int j = 0; curves && j < curves->count; ++j)
    names.push_back(curves->count == 1 ? name : name + " curve " + std::to_string(j + 1));
  if (curves) return;
  if (!text) names.push_back(name);
  for (int level = 0; level < count_of(levels); ++level) {
    if (indicator(level) >= 0) names.push_back(name + "=" + levels[level]);
  }
  if (pooled && indicator(count_of(levels)) >= 0) names.push_back(name + " is rare");
  if (missing_feature) names.push_back(name + " is missing");
}

}  // namespace dualfit::detail
