#include "data/transform.hpp"

namespace dualfit::detail {

Interval ColumnTransform::range(Interval raw, const std::function<double(int)>& weight) const {
  Interval total{0, 0};
  for (int f = first + !text; f < first + features(); ++f) total.include(weight(f));
  if (text) return total;  // the indicators sum to at most 1
  total.add(weight(first) * factor,
            {std::fmin(raw.lower, fill) - center, std::fmax(raw.upper, fill) - center});
  return total;
}

double ColumnTransform::largest_square(Interval raw) const {
  const Interval own = range(raw, [this](int f) { return f == first; });
  return std::pow(own.magnitude(), 2) + features() - 1;
}

void ColumnTransform::add_names(std::vector<std::string>& names) const {
  if (!text) names.push_back(name);
  for (int level = 0; level < count_of(levels); ++level) {
    if (indicator(level) >= 0) names.push_back(name + "=" + levels[level]);
  }
  if (pooled && indicator(count_of(levels)) >= 0) names.push_back(name + " is rare");
  if (missing_feature) names.push_back(name + " is missing");
}

}  // namespace dualfit::detail
