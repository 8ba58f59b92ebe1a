// Each row's true losses under fixed scores, from one pass.
#pragma once

#include <optional>
#include <vector>

#include "certify/score_source.hpp"
#include "plan/cells.hpp"
#include "plan/plan.hpp"
#include "stats/row_values.hpp"

namespace dualfit::detail {

/// Every argument must outlive it.
class RowLosses {
 public:
  /// Sums need no row's loss but those in a CVaR's tail. Bounds need them all.
  enum class Keep { tails, all };
  RowLosses(Team& team, const ScoreSource& source, const Plan& plan, const Partition& partition,
            Keep keep);

  /// For Plan::line, with each CVaR's auxiliary at its quantile on these rows.
  Values values() const { return {sums_.data(), auxiliaries_.data()}; }
  /// The weighted sum of the losses of means that share their rows, before any tail is taken.
  RowValues rows(const std::vector<Term>& means) const;
  /// A precision or an F-score as a weighted mean: of the hits, with each row's part of the
  /// divisor.
  RowValues quotient_rows(const Entry& entry) const;
  /// The weight that every row has, unless they differ. It needs Keep::all.
  std::optional<double> common_weight() const { return common_weight_; }
  /// Whether a rate's value is 0 or 1 on each unit, as it is on a row, and on copies of one.
  bool all_or_nothing(const Loss& rate) const {
    return rate.sharing < 0 || (sample_.data().unit == kCopiesColumn && rate.reference < 0);
  }

 private:
  void settle_tails();

  Team& team_;
  const Sample& sample_;
  const Plan& plan_;
  const Partition& partition_;
  std::vector<Buffer<double>> losses_;  // by loss and position; set only where a mean counts it
  std::vector<double> sums_, auxiliaries_;
  std::optional<double> common_weight_;
};

}  // namespace dualfit::detail
