// Probabilities that are true to the labels, for decisions that are settled.
#pragma once

#include "train/scores/score_table.hpp"

namespace dualfit::detail {

/// The same decisions, with the scale of the scores and the offsets that give the least log-loss.
Snapshot calibrated(Team& team, const Setup& setup, Snapshot model);

/// One cut-off cannot keep every group calibrated. Says which are not, if any.
std::optional<std::string> calibration_by_group(Team& team, const Setup& setup,
                                                const Snapshot& model);

}  // namespace dualfit::detail
