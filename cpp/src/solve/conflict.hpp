// Whether a convex problem's constraints can be met at all, and if not, which of them conflict.
#pragma once

#include "solve/newton.hpp"

namespace dualfit::detail {

/// Kinks start this wide, in natural units, and are sharpened as the solve closes in.
constexpr double kFirstKink = 0.01, kLastKink = 1e-13;

/// Whether the smoothed problem is solved well enough for its kinks to be sharpened.
bool settled(const Newton& newton, const Direction& direction);
/// False if the kinks are as sharp as they get.
bool sharpen(Newton& newton);

struct Feasibility {
  Iterate nearest;  ///< of least total violation
  Merit merit;
  std::optional<Conflict> conflict;
};

Feasibility find_conflict(const Context& context, const Iterate& start);

}  // namespace dualfit::detail
