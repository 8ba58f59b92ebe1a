// A model in format 1 knows its training rows by hashes of a few of them, until it is saved again.
#pragma once

#include "data/design.hpp"
#include "data/training_facts.hpp"

namespace dualfit::detail {

/// Refuses the training table, and rows that hold more of its rows than chance would give.
void refuse_hashed_rows(Team& team, const TrainingFacts& training, const Design& design);

}  // namespace dualfit::detail
