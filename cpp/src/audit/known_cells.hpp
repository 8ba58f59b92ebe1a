// The cells of all batches so far, so that a plan can speak of groups that this batch lacks.
#pragma once

#include "base/archive.hpp"
#include "plan/cells.hpp"

namespace dualfit::detail {

class KnownCells {
 public:
  /// Adds a batch's cells, and puts all that are known in their place.
  void merge(Partition& batch);
  Cells cells() const;

  friend void transfer(Archive& a, KnownCells& known);

 private:
  std::vector<std::string> groupings_, conditions_, sensitive_, references_;
  // For each cell: its label, whether it meets each condition, and its level, or "", in each
  // grouping.
  std::vector<int> labels_;
  std::vector<std::vector<int>> meets_;
  std::vector<std::vector<std::string>> levels_;
  std::vector<std::size_t> rows_;
};

}  // namespace dualfit::detail
