// The best cut-offs that meet a plan's limits, by branch and bound.
#pragma once

#include "audit/cut_table.hpp"

namespace dualfit::detail {

struct FoundCuts {
  Cuts cuts;  ///< if none meet the limits, the best with no limit
  bool met = false;
  bool complete = false;  ///< whether every choice was tried or ruled out
};

FoundCuts search_cuts(Team& team, const CutTable& table, Plan plan);

}  // namespace dualfit::detail
