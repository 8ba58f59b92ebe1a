// A counterfactual between values that a two-valued column does not hold measures nothing real.
#pragma once

#include "plan/cells.hpp"

namespace dualfit::detail {

/// Refuses the measure if its numeric column has just two values, and those are not its views. Rows
/// that do not train may lack a rare value by chance, so there both views must be absent.
void check_views(const Sample& sample, std::size_t column, const Measure& measure, Purpose purpose);

}  // namespace dualfit::detail
