// Recognises training rows among new ones, from hashes of a few of them.
#pragma once

#include <cstdint>
#include <vector>

#include "data/design.hpp"
#include "data/training_facts.hpp"
#include "dualfit/error.hpp"

namespace dualfit::detail {

/// Hashes of a few labelled rows, at positions that depend only on their number.
std::vector<std::uint32_t> take_probes(const Design& design);

class TrainingRows : public Error {
 public:
  using Error::Error;
};

/// Throws TrainingRows for rows that are the training rows, or that hold more of them than chance
/// would.
void refuse_training_rows(Team& team, const TrainingFacts& training, const Design& design);

}  // namespace dualfit::detail
