// All that a certificate needs of a model, ours or anyone's: its scores for one sample's rows.
#pragma once

#include "data/sample.hpp"
#include "stats/groups.hpp"

namespace dualfit::detail {

/// A decision is a score of the right sign. What the source cannot vouch for is infinite.
struct ScoreSource {
  const Sample& sample;
  const Task& task;
  int outputs;
  /// Writes a run of the rows' scores for each output: as they are, and then in each view. Each
  /// thread calls a copy of its own.
  std::function<void(RowList rows, double* scores)> read;
  /// On any row at all: the range of the one score, or of the difference between any two.
  std::function<Interval()> range;
  /// The most by which that can differ between two of the plan's views of one row.
  std::function<double(int view, int other_view)> largest_shift;
};

}  // namespace dualfit::detail
