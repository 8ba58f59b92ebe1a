// Finds the means whose rows share one level, so that their gradients need no room for the others.
#pragma once

#include "evaluate/evaluator.hpp"
#include "model/feature_rows.hpp"
#include "plan/cells.hpp"
#include "plan/plan.hpp"

namespace dualfit::detail {

/// The longest run of sparse features that come from one column.
Levels most_levels(const FeatureRows& features);

/// Null if the rows' own features do not tell.
std::shared_ptr<const NarrowLayout> narrow_layout(Team& team, const Plan& plan,
                                                  const Partition& partition,
                                                  const FeatureRows& features, Shape shape,
                                                  Levels levels);

}  // namespace dualfit::detail
