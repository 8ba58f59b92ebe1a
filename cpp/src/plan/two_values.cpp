#include "plan/two_values.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"

namespace dualfit::detail {
namespace {

/// In fewer rows, any column may show only two values.
constexpr std::size_t kLeastRows = 20;
/// Of the distance between the two values. It allows for views that were typed with few digits.
constexpr double kNear = 0.01;

/// Up to three of the column's distinct values from each process.
std::set<double> some_values(const Sample& sample, std::size_t column) {
  std::vector<double> own;
  for (std::size_t i = 0; i < sample.size() && own.size() < 3; ++i) {
    const double value = number_at(sample.table(), column, sample.row(i));
    if (!std::isnan(value) && std::find(own.begin(), own.end(), value) == own.end())
      own.push_back(value);
  }
  std::set<double> all;
  for (const auto& [theirs] : sample.peers().gather(own)) all.insert(theirs.begin(), theirs.end());
  return all;
}

}  // namespace

void check_views(const Sample& sample, std::size_t column, const Measure& measure,
                 Purpose purpose) {
  if (sample.table().columns[column].kind == Column::Kind::text || sample.all().size() < kLeastRows)
    return;
  const std::set<double> values = some_values(sample, column);
  if (values.size() != 2) return;
  const double low = *values.begin(), high = *values.rbegin();
  const auto absent =
      std::count_if(measure.views.begin(), measure.views.end(), [&](const Value& view) {
        const std::optional<double> number = as_number(view);
        return number &&
               std::min(std::abs(*number - low), std::abs(*number - high)) > kNear * (high - low);
      });
  if (absent < (purpose == Purpose::training ? 1 : 2)) return;
  fail(dualfit::to_string(measure), " does not compare the two values that column ",
       quote(measure.column), " holds, ", low, " and ", high,
       ". Name those. If an earlier step scaled the column, let it pass through instead.");
}

}  // namespace dualfit::detail
