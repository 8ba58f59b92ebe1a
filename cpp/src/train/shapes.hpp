// The check behind a shape's line. It reads only what the model file holds, and no solver's word.
#pragma once

#include "model/family.hpp"
#include "model/predictor.hpp"
#include "plan/plan.hpp"

namespace dualfit::detail {

/// Refuses a shape that this kind of model, or this task, cannot have.
void check_shapes(const Family& family, const Task& task,
                  const std::vector<Constraint>& constraints);

/// Gives each shape's entry its value for this model: the steepest slope, or the worst departure
/// from the shape. It is NaN where the weights show neither the shape nor its absence.
void measure_shapes(const Predictor& model, const std::vector<Constraint>& constraints,
                    double spread, Plan& plan);

}  // namespace dualfit::detail
