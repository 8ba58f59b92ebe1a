// The stochastic primal-dual loop: rounds of Adam's steps against fixed multipliers, which are then
// updated from the means that the round saw. So a step costs the same for any number of
// constraints.
#pragma once

#include "solve/context.hpp"

namespace dualfit::detail {

struct Trained {
  /// The last model, and then the latest earlier one that seemed to meet the limits, if any did.
  std::vector<Snapshot> models;
  std::vector<double> auxiliaries, multipliers;
  std::string stop_reason;
  bool stopped = false;  ///< by the user
};

/// `auxiliaries` are where the plan's auxiliaries start.
Trained train(const Context& context, Learner& learner, std::vector<double> auxiliaries,
              const Stochastic& options);

}  // namespace dualfit::detail
