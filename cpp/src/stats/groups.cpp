#include "stats/groups.hpp"

#include <algorithm>

#include "stats/arguments.hpp"

namespace dualfit::detail {
namespace {

void require_ordered(Interval interval) {
  require_argument(interval.lower <= interval.upper, "an interval's lower end",
                   "at most its upper end", interval.lower);
}

void require_groups(const std::vector<Interval>& groups) {
  require_argument(!groups.empty(), "the number of groups", "at least 1", groups.size());
  for (const Interval group : groups) require_ordered(group);
}

double difference_lower(Interval a, Interval b) { return -difference_upper(b, a); }

double ratio_upper(Interval a, Interval b) {
  require_non_negative("the lower bound of a mean in a ratio", b.lower);
  return b.lower > 0 ? a.upper / b.lower : HUGE_VAL;
}

// The largest of `floor` and compare(a, b) over ordered pairs of distinct groups.
template <class Compare>
double max_over_pairs(const std::vector<Interval>& groups, double floor, Compare compare) {
  require_groups(groups);
  for (const Interval& a : groups) {
    for (const Interval& b : groups) {
      if (&a != &b) floor = std::max(floor, compare(a, b));
    }
  }
  return floor;
}

template <class Ratio>
double min_ratio(const std::vector<Interval>& groups, Ratio ratio) {
  return -max_over_pairs(groups, -1, [ratio](Interval a, Interval b) { return -ratio(a, b); });
}

}  // namespace

double difference_upper(Interval a, Interval b) {
  require_ordered(a);
  require_ordered(b);
  return a.upper - b.lower;
}

double ratio_lower(Interval a, Interval b) {
  require_ordered(a);
  require_ordered(b);
  require_non_negative("the lower bound of a mean in a ratio", a.lower);
  return b.upper > 0 ? a.lower / b.upper : 0;
}

double gap_upper(const std::vector<Interval>& groups) {
  return max_over_pairs(groups, 0, difference_upper);
}

double gap_lower(const std::vector<Interval>& groups) {
  return max_over_pairs(groups, 0, difference_lower);
}

double min_ratio_lower(const std::vector<Interval>& groups) {
  return min_ratio(groups, ratio_lower);
}

double min_ratio_upper(const std::vector<Interval>& groups) {
  return min_ratio(groups, ratio_upper);
}

}  // namespace dualfit::detail
