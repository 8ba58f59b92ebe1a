// Evaluates a plan's losses on a block of rows, and says which row counts in which mean. Each loss
// is evaluated once, however many means use it.
#pragma once

#include "problem/cells.hpp"
#include "problem/plan.hpp"

namespace dualfit::detail {

/// The means that each cell counts in. A loss has as many layers as its means overlap deep, each
/// with a mean, or -1, for every cell: walking layers takes no unpredictable branch.
class Membership {
 public:
  Membership(const Plan& plan, std::size_t cells);
  const std::vector<std::vector<std::int32_t>>& layers(int loss) const { return layers_[loss]; }

 private:
  std::vector<std::vector<std::vector<std::int32_t>>> layers_;
};

/// A block's scores: for each view, a run of rows for each output.
struct BlockScores {
  const double* scores;
  const double* start = nullptr;  ///< as in LossInput, for view 0
  const double* change = nullptr;
  const double* levels = nullptr;
  const double* level_changes = nullptr;
};

/// One thread's.
class Tally {
 public:
  Tally(const Sample& sample, const Partition& partition, const Membership& membership)
      : sample_(sample), partition_(partition), membership_(membership) {}

  void start(RowList rows, int outputs, const Smoothing& smoothing, Order order);
  /// Fills what follows, for the plan's loss `index` or a variant of it. False if no row counts.
  bool evaluate(int index, const Loss& loss, const BlockScores& at);
  /// For each row: its weight times the sum of `mean_weights` over its means.
  const double* row_weights(const double* mean_weights);

  int pairs = 0;
  Buffer<std::int32_t> row, mean;  ///< of each pair
  Buffer<double> weight;           ///< of each row
  LossOutput loss;

 private:
  const Sample& sample_;
  const Partition& partition_;
  const Membership& membership_;
  RowList rows_;
  LossInput input_;
  Buffer<std::int32_t> cells_;
  Buffer<double> targets_, references_, combined_;
};

}  // namespace dualfit::detail
