// A regression whose target lies far from zero, restated so that no digits are lost.
#pragma once

#include "plan/plan.hpp"

namespace dualfit::detail {

/// The same problem, in which a mean prediction is `origin` plus a mean of small numbers.
Plan with_centred_means(Plan plan, double origin);
/// Such a plan, for scores that are given less `origin`. Its sums are the same.
Plan with_centred_scores(Plan plan, double origin);

}  // namespace dualfit::detail
