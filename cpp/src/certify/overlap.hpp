// Recognises training rows among new ones, from hashes of a few of them.
#pragma once

#include <cstdint>
#include <vector>

#include "data/design.hpp"
#include "dualfit/error.hpp"
#include "model/training.hpp"

namespace dualfit::detail {

/// Hashes a row's encoded features and its target, so the order and types of columns play no part.
class RowHasher {
 public:
  explicit RowHasher(const Layout& layout);
  void hash(const simd::Rows<double>& x, const Sample& sample, RowList rows,
            std::uint32_t* out) const;

 private:
  std::vector<std::uint32_t> keys_;
  int dense_;  // the positions before the padding
};

/// Hashes of a few labelled rows, at positions that depend only on their number.
std::vector<std::uint32_t> take_probes(const Design& design);

/// Hashes of all the labelled rows.
Buffer<std::uint32_t> hash_rows(Team& team, const Design& design);

class TrainingRows : public Error {
 public:
  using Error::Error;
};

/// Throws TrainingRows for rows that are the training rows, or that hold more of them than chance
/// would. `hashes` has one for each labelled row.
void refuse_training_rows(Team& team, const TrainingFacts& training, const Sample& sample,
                          const Buffer<std::uint32_t>& hashes);

}  // namespace dualfit::detail
