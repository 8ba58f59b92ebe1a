// Limits on rates that an estimate for new rows meets too.
#pragma once

#include "train/decider.hpp"

namespace dualfit::detail {

/// Tightens the limits, and replaces `outcome`, the decider's answer to `plan`, with its answer to
/// those. Returns each entry's line as expected on new rows, if it has a rate.
std::vector<std::optional<Line>> generalize(const Setup& setup, const Plan& plan,
                                            const Options& options, Decider& decider,
                                            Outcome& outcome);

}  // namespace dualfit::detail
