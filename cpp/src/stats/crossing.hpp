// Where a non-decreasing function crosses zero, found in few evaluations.
#pragma once

#include <algorithm>
#include <cmath>

namespace dualfit::detail {

// The least x in [start, end] with f(x) >= 0, or `end` if there is none. The result is the upper
// end of a bracket of width 1e-13 * max(|x|, scale), so an inverted test errs on its safe side.
// `step` > 0 is a guess at the distance from `start` to the crossing.
template <class Function>
double first_crossing(const Function& f, double start, double end, double step, double scale) {
  struct Point {
    double x, y;
  };
  const auto at = [&f](double x) { return Point{x, f(x)}; };

  Point below = at(start);
  if (below.y >= 0) return start;
  Point above = at(std::min(start + step, end));
  while (above.y < 0) {
    if (above.x >= end) return end;
    below = above;
    step *= 2;
    above = at(std::min(below.x + step, end));
  }

  // Secant steps through the two newest points, replaced by bisection when they leave the bracket
  // or stop shrinking. Staying half a tolerance inside the bracket makes its far end close in too.
  Point older = below, newer = above;
  double last_move = HUGE_VAL, move_before = HUGE_VAL;
  for (;;) {
    const double tolerance = 1e-13 * std::max({std::abs(below.x), std::abs(above.x), scale});
    if (above.x - below.x <= tolerance) return above.x;
    double x = newer.x - newer.y * (newer.x - older.x) / (newer.y - older.y);
    const bool trusted = x >= below.x && x <= above.x && std::abs(x - newer.x) < move_before / 2 &&
                         move_before > tolerance;
    if (!trusted) x = below.x + (above.x - below.x) / 2;
    x = std::min(std::max(x, below.x + tolerance / 2), above.x - tolerance / 2);
    move_before = last_move;
    last_move = std::abs(x - newer.x);
    older = newer;
    newer = at(x);
    (newer.y < 0 ? below : above) = newer;
  }
}

}  // namespace dualfit::detail
