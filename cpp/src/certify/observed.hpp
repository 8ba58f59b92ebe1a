// Each row's true losses under a frozen model, from one pass.
#pragma once

#include <optional>
#include <vector>

#include "model/predictor.hpp"
#include "plan/cells.hpp"
#include "plan/plan.hpp"
#include "stats/row_values.hpp"

namespace dualfit::detail {

/// The team, the plan, the partition and the design must outlive it.
class Observed {
 public:
  /// With `clip`, scores are clipped to that range.
  Observed(Team& team, const Predictor& model, const Design& design, const Plan& plan,
           const Partition& partition, const std::vector<View>& views,
           const std::optional<std::pair<double, double>>& clip);

  /// For Plan::line, with each CVaR's auxiliary at its quantile on these rows.
  Values values() const { return {sums_.data(), auxiliaries_.data()}; }
  /// The weighted sum of the losses of means that share their rows, before any tail is taken.
  RowValues rows(const std::vector<Term>& means) const;
  /// Whether the weights differ.
  bool weighted() const { return weighted_; }
  const Buffer<std::uint32_t>& hashes() const { return hashes_; }

 private:
  void settle_tails();

  Team& team_;
  const Sample& sample_;
  const Plan& plan_;
  const Partition& partition_;
  std::vector<Buffer<double>> losses_;  // by loss and position; set only where a mean counts it
  std::vector<double> sums_, auxiliaries_;
  Buffer<std::uint32_t> hashes_;
  bool weighted_;
};

}  // namespace dualfit::detail
