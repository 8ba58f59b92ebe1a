#include "plan/inside.hpp"

#include <algorithm>
#include <cmath>

namespace dualfit::detail {
namespace {

constexpr double kNearMiss = 0.25;  // of a limit, so that an aim takes at most half of it

double scale_of(const Entry& entry) {
  const double limit = std::abs(entry.line.limit);
  return limit > 0 ? std::min(limit, entry.unit) : entry.unit;
}

/// Rounding moves a rate by whole rows, if at all.
bool has_room(const Entry& entry) { return !entry.rate && entry.kind == Entry::Kind::plain; }

}  // namespace

bool aim_inside(Plan& aimed, const Plan& plan, const Values& at) {
  double miss = 0, units = 0;  // the worst, as a share of its limit and in natural units
  for (const Entry& entry : plan.entries) {
    const Line line = plan.line(entry, at);
    if (line.met) continue;
    if (!has_room(entry)) return false;
    if (line.relation == Relation::equal) continue;
    miss = std::max(miss, -line.slack / scale_of(entry));
    units = std::max(units, -line.slack / entry.unit);
  }
  if (!(miss > 0 && miss < kNearMiss)) return false;
  for (Inequality& row : aimed.inequalities) {
    if (row.entry < 0 || row.equality || !has_room(plan.entries[row.entry])) continue;
    const Entry& entry = plan.entries[row.entry];
    // A hair that is a large share of a tiny limit must not take that share of the others.
    const double room = 2 * std::min(miss * scale_of(entry), units * entry.unit);
    row.form.constant += room * row.relaxation.constant;
  }
  return true;
}

}  // namespace dualfit::detail
