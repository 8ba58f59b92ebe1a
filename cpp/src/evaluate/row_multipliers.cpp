#include "evaluate/row_multipliers.hpp"

namespace dualfit::detail {
namespace {

// A multiplier is beside one row's share of the objective, and an excess is in its natural scale.
constexpr double kPenalty = 0.1;  // a stiffer one jolts the steps, and a softer leaves more to mend
constexpr double kGrowth =
    0.5;  // a row is seen once an epoch, so one that stays out must gain fast
constexpr double kLargest = 200;  // more would swamp a batch

}  // namespace

RowMultipliers::RowMultipliers(const Plan& plan, std::size_t rows)
    : plan_(plan), multipliers_(plan.losses.size()) {
  for (const Mean& mean : plan.means) {
    if (plan.losses[mean.loss].cap) multipliers_[mean.loss].resize(rows);
  }
}

void RowMultipliers::weigh(int index, const BlockLosses& losses, RowList rows, bool learning,
                           double* weights, BatchSums* seen) {
  const Loss& loss = plan_.losses[index];
  std::vector<float>& all = multipliers_[index];
  const double scale = loss.scale_at(*loss.cap);
  const double cap = *loss.cap - (loss.affine() ? loss.parameter : 0);
  std::fill_n(weights, rows.count, 0.0);
  for (int i = 0; i < losses.pairs; ++i) {
    const int r = losses.row[i];
    const double value = losses.loss.true_values()[r], before = all[rows[r]];
    const double excess = std::clamp((value - cap) / scale, -1.0, 1.0);
    const double now = std::clamp(before + (kPenalty + kGrowth * before) * excess, 0.0, kLargest);
    if (learning) all[rows[r]] = static_cast<float>(now);
    weights[r] = now / (scale * static_cast<double>(all.size()));
    seen[losses.mean[i]].largest = std::max(seen[losses.mean[i]].largest, value);
  }
}

}  // namespace dualfit::detail
