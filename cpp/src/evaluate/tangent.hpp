// The pass that a proof rests on. It shares no sum with the passes that solvers step by.
#pragma once

#include "evaluate/block_losses.hpp"
#include "evaluate/evaluator.hpp"
#include "model/feature_rows.hpp"

namespace dualfit::detail {

constexpr double kUnitRoundoff = 0x1p-53;
/// How many roundings a row's weighted loss or slope may be out by.
constexpr double kRoundingsInLoss = 8;

struct TangentRows {
  const Plan& plan;
  const Partition& partition;
  const Membership& membership;
  const FeatureRows& features;
  Shape shape;
};

/// Over the rows of every process. The plan must be convex.
Tangent sum_tangent(Team& team, const TangentRows& rows, const TangentRequest& request);

}  // namespace dualfit::detail
