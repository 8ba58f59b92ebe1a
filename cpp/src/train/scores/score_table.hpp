// One model's scores on this process's training rows, kept so that its cut-off, its calibration and
// its rates can be studied with no further pass over the features.
#pragma once

#include "evaluate/block_losses.hpp"
#include "train/setup.hpp"

namespace dualfit::detail {

/// Each mean's sum, and the weight of the rows that are decided rightly, as one class's score is
/// shifted by each of kSteps + 1 evenly spaced amounts. Only the sums of rates are filled in.
struct Sweep {
  static constexpr int kSteps = 512;

  double low, high;
  std::size_t means;
  std::vector<double> table;

  double shift(double step) const { return low + (high - low) * step / kSteps; }
  const double* sums(int step) const { return &table[step * (means + 1)]; }
  double right(int step) const { return sums(step)[means]; }
};

/// Whether a mean is a rate of the decisions on the rows as they are.
bool is_plain_rate(const Plan& plan, int mean);

class ScoreTable {
 public:
  /// All zero. The setup must outlive it.
  explicit ScoreTable(const Setup& setup);
  ScoreTable(Team& team, const Setup& setup, const Snapshot& model);

  /// A run of the block's rows for each output.
  double* of(RowList block) { return &scores_[block.first * outputs_]; }
  const double* of(RowList block) const { return &scores_[block.first * outputs_]; }

  /// These sum over every process.
  Sweep sweep(Team& team, int output, double low, double high) const;
  /// Of each plain rate, with decisions softened over `width`; and 0 for the other means.
  std::vector<double> rates(Team& team, double width) const;
  /// The deviation of the first output.
  double spread(Team& team) const;
  /// The weight of the rows that are decided rightly.
  double right(Team& team) const;

  /// Calls visit(block, worker) for this process's blocks.
  void each(Team& team, const std::function<void(RowList, int)>& visit) const;
  /// The sum of what add(block, losses, sums) adds to `length` zeros, over every process.
  std::vector<double> sum(Team& team, std::size_t length,
                          const std::function<void(RowList, BlockLosses&, double*)>& add) const;

 private:
  const Setup& setup_;
  const Plan& plan_;
  int outputs_;
  Membership membership_;
  Buffer<double> scores_;
};

}  // namespace dualfit::detail
