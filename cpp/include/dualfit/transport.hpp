// Rows that are spread over several processes. Each process makes the same calls, with the same
// arguments but its own rows, and each gets the answer for all the rows.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace dualfit {

/// How the processes talk. Each calls the same function at the same point, from the thread that
/// called the library, and waits for the others. If one of them throws or dies, the transport must
/// end the others' wait, by throwing in them too.
class Transport {
 public:
  virtual ~Transport() = default;

  /// This process's number, from 0.
  virtual std::size_t rank() const = 0;
  /// Replaces each value by its sum over the processes. All must get the very same bits.
  virtual void sum(double* values, std::size_t count) = 0;
  /// Every process's message, by rank.
  virtual std::vector<std::string> gather(const std::string& message) = 0;
};

/// Consecutive rows of the whole table.
struct Piece {
  std::size_t first = 0;
  std::size_t rows = 0;
};

/// Which part of a larger table a data set is. An error counts rows within the part.
struct Shard {
  /// Null if the data set is the whole. It must outlive every use of the data set.
  Transport* transport = nullptr;
  /// Where the labelled rows lie in the whole, in order. By default shards follow each other by
  /// rank. The stochastic solver needs shards that are alike, so deal a sorted table out in pieces.
  std::vector<Piece> pieces = {};
};

}  // namespace dualfit
