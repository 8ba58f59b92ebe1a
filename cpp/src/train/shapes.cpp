#include "train/shapes.hpp"

#include <cmath>
#include <map>

#include "base/text.hpp"

namespace dualfit::detail {
namespace {

/// Two neighbouring knots may be out of line by this share of the scores' size.
constexpr double kRounding = 1e-10;

double value_of(const Predictor& model, const ShapeLimit& shape, double spread) {
  const double* head = model.heads.data();
  double value = 0;
  for (const Wall& wall : model.features->walls(*model.encoding, shape, head)) {
    double size = spread;
    for (const auto& term : wall.terms) size = std::max(size, std::abs(head[term.first]));
    const double own = wall.at(head) / wall.width;
    const bool kept = wall.at(head) - shape.limit * wall.width <= kRounding * size;
    if (!kept && !wall.necessary) return kNaN;
    value = std::max(value, kept ? std::min(own, shape.limit) : own);
  }
  return value;
}

}  // namespace

void check_shapes(const Family& family, const Task& task,
                  const std::vector<Constraint>& constraints) {
  for (const ShapeLimit& shape : ShapeLimit::all(constraints, task)) {
    if (task.classes.size() > 2) {
      fail(shape.name, " concerns one score, and ", task.classes.size(),
           " classes have one each. Fit two classes, or a regressor.");
    }
    if (!family.holds(shape)) {
      fail("A model of the kind ", quote(family.name()), " cannot be held to ", shape.name,
           "(). Use Additive", shape.monotone() ? ", MLP" : "", " or Linear.");
    }
  }
}

void measure_shapes(const Predictor& model, const std::vector<Constraint>& constraints,
                    double spread, Plan& plan) {
  check_shapes(*family_of(model.architecture), model.task, constraints);
  std::map<std::size_t, double> values;
  for (const ShapeLimit& shape : ShapeLimit::all(constraints, model.task)) {
    values[shape.constraint] = value_of(model, shape, spread);
    if (std::isfinite(model.clip.lower) && !shape.monotone() &&
        shape.kind != ShapeLimit::Kind::slope)
      note_once(plan.notes,
                shape.name + "() speaks of the prediction before it is clipped to y_range.");
  }
  for (Entry& entry : plan.entries) {
    if (const auto value = values.find(entry.line.constraint); value != values.end())
      entry.line.value = value->second;
  }
}

}  // namespace dualfit::detail
