// An augmented Lagrangian for a limit on every row: each has a multiplier, which moves whenever a
// batch holds that row. It stays with the row, so processes need not share it.
#pragma once

#include "evaluate/block_losses.hpp"
#include "evaluate/evaluator.hpp"

namespace dualfit::detail {

class RowMultipliers {
 public:
  RowMultipliers(const Plan& plan, std::size_t rows);

  /// For the plan's loss `index`, which has a cap and has just been evaluated: writes each row's
  /// weight in the Lagrangian, and notes each mean's largest value. Threads take different rows.
  void weigh(int index, const BlockLosses& losses, RowList rows, bool learning, double* weights,
             BatchSums* seen);

 private:
  const Plan& plan_;
  std::vector<std::vector<float>> multipliers_;  // by loss and position
};

}  // namespace dualfit::detail
