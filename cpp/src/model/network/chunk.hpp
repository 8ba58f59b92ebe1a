// A batch's rows, made ready for a network a chunk at a time.
#pragma once

#include "model/learner.hpp"

namespace dualfit::detail {

/// A chunk's instances are its rows, then a branch for each view that differs from its row.
template <class T>
struct alignas(128) Chunk {
  /// `given` lies in `list`, and is reordered.
  void load(const Design& design, const std::vector<View>& views, RowList given);
  simd::LayerInput<T> feed() const {
    return {x, 0, changes.rows().sparse, parent.data(), branch_from};
  }

  std::size_t list[kChunkRows];
  RowList rows;
  int instances = 0;
  Buffer<std::int32_t> instance;  ///< for each view and row

 private:
  Reader<T> reader;
  simd::Rows<T> x;
  Block<T> changes;
  std::vector<View> own_views;  // one with a step changes from row to row
  Buffer<std::int32_t> parent;
  std::int32_t branch_from[kChunkRows + 1] = {};
};

/// The next batch's rows are scattered, so they are listed a step early, and fetched a few at a
/// time behind the arithmetic.
class Upcoming {
 public:
  void reserve(int chunks) { slots_.resize(std::max(chunks, count_of(slots_))); }
  /// Writes the positions of a batch's chunk to `list`, and lists those of the batch after it.
  RowList take(const Batch& batch, int chunk, std::size_t* list);
  /// Starts to fetch one of `parts` parts of the rows that `take` will next give for this chunk.
  void fetch(const Design& design, int chunk, int part, int parts) const;

 private:
  struct alignas(128) Slot {
    std::uint64_t seed = 0;
    std::size_t first = 0, list[kChunkRows];
    int count = 0;
  };
  std::vector<Slot> slots_;
};

}  // namespace dualfit::detail
