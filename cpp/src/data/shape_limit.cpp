#include "data/shape_limit.hpp"

#include <numeric>
#include <tuple>

#include "base/text.hpp"

namespace dualfit::detail {

std::vector<ShapeLimit> ShapeLimit::all(const std::vector<Constraint>& constraints,
                                        const Task& task) {
  constexpr std::tuple<const char*, Kind, Kind> kinds[] = {
      {"increasing", Kind::increasing, Kind::decreasing},
      {"decreasing", Kind::decreasing, Kind::increasing},
      {"convex", Kind::convex, Kind::concave},
      {"concave", Kind::concave, Kind::convex},
      {"slope", Kind::slope, Kind::slope}};
  std::vector<ShapeLimit> shapes;
  for (std::size_t i = 0; i < constraints.size(); ++i) {
    const Measure& m = constraints[i].measure;
    for (const auto& [name, kind, mirrored] : kinds) {
      if (m.name == name)
        shapes.push_back({task.positive == 0 ? mirrored : kind, name, m.column, m.views,
                          constraints[i].limit, i});
    }
  }
  return shapes;
}

int ShapeLimit::find(const Encoding& encoding) const {
  std::vector<std::string> names;
  for (const ColumnTransform& own : encoding.columns) {
    if (own.name != column) {
      names.push_back(own.name);
      continue;
    }
    if (own.text && order.empty()) {
      fail(name, " names column ", ColumnAt{column}, ", which is text. ",
           monotone() ? "Rank its levels, as in order=['low', 'high']." : "It needs numbers.");
    }
    if (!own.text && !order.empty())
      fail("Column ", ColumnAt{column},
           " holds numbers, which have an order already. Leave out `order`.");
    return count_of(names);
  }
  fail(name, " names column ", ColumnAt{column}, ", which the model does not see. ",
       suggest(column, names));
}

std::vector<int> ShapeLimit::path(const ColumnTransform& transform) const {
  std::vector<int> slots(transform.text ? 0 : transform.curves->knots.size());
  std::iota(slots.begin(), slots.end(), 0);
  const std::vector<std::string>& levels = transform.levels;
  for (const Value& value : order) {
    const auto level = std::find(levels.begin(), levels.end(), level_text(value));
    if (level == levels.end()) {
      fail("`order` lists ", literal(value), ", which is no level of column ", ColumnAt{column},
           ". ", transform.pooled ? "If it is a rare one, lower min_level_rows. " : "",
           suggest(level_text(value), levels));
    }
    slots.push_back(static_cast<int>(level - levels.begin()));
  }
  return slots;
}

std::vector<Wall> ShapeLimit::walls(const ColumnTransform& transform) const {
  const std::vector<int> slots = path(transform);
  const auto gap = [&](int k) {
    return transform.text ? 1 : transform.curves->knots[k + 1] - transform.curves->knots[k];
  };
  std::vector<Wall> all;
  for (int k = 0; k + 1 < count_of(slots); ++k) {
    if (monotone() || kind == Kind::slope)
      all.push_back({{{slots[k], sign()}, {slots[k + 1], -sign()}}, gap(k)});
    if (kind == Kind::slope) all.push_back({{{k, -1}, {k + 1, 1}}, gap(k)});
    if (monotone() || kind == Kind::slope || k == 0) continue;
    // The fall in slope at knot k, times the shorter gap, so that rounding is not magnified.
    const double width = std::min(gap(k - 1), gap(k));
    const double before = sign() * width / gap(k - 1), after = sign() * width / gap(k);
    all.push_back({{{k - 1, -before}, {k, before + after}, {k + 1, -after}}, width});
  }
  return all;
}

}  // namespace dualfit::detail
