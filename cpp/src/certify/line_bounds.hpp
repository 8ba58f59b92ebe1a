// One-sided confidence bounds on a plan's lines, from bounds on the means within them.
#pragma once

#include <map>

#include "certify/row_losses.hpp"
#include "dualfit/certificate.hpp"
#include "stats/groups.hpp"

namespace dualfit::detail {

struct Bound {
  double value = 0;
  bool exact = true;  ///< or else some part of it is a normal approximation
  // For planning only:
  double normal = 0;    ///< the part of its width that falls as 1 / sqrt(rows)
  double variance = 0;  ///< of the estimate
};

/// Every argument must outlive it.
class LineBounds {
 public:
  /// `ranges` has one for each loss of the plan.
  LineBounds(const Plan& plan, const RowLosses& losses, const std::vector<Interval>& ranges,
             const CertifyOptions& options)
      : plan_(plan), losses_(losses), ranges_(ranges), options_(options) {}

  /// A bound from above (`side` 1) or below (-1) that is wrong with probability at most `delta`.
  /// A delta of 0 gives the end of the line's range. `thresholds`, one for each CVaR, must not
  /// depend on the rows.
  Bound bound(const Entry& entry, const std::vector<double>& thresholds, int side, double delta);

  /// Whether an exact test at level `delta` shows that a gap or a ratio of counts keeps its limit.
  /// It is sharper than the bound. Nothing for any other line.
  std::optional<bool> test_groups(const Entry& entry, double delta) const;

 private:
  /// Means over the same rows, which are bounded as one.
  using Part = std::vector<Term>;

  std::vector<Part> parts_of(const Form& form) const;
  int count_parts(const Expression& expression, bool one_piece) const;

  Bound of_expression(const Expression& expression, int side, double delta);
  Bound of_form(const Form& form, int side, double delta);
  template <class Pieces, class Combine>
  Bound of_groups(const Pieces& pieces, double delta, const Combine& combine);
  Bound of_balance(const Entry& entry, int side, double delta);
  Bound of_ratio(const Entry& entry, int side, double delta);
  Bound of_precision(const Entry& entry, int side, double delta) const;
  Bound of_part(const Part& part, int side, double delta) const;
  Bound of_tail(const Term& tail, int side, double delta) const;
  Bound of_rows(const RowValues& rows, Interval range, int side, double delta) const;

  template <class Pieces>
  std::optional<bool> pairs_hold(const Pieces& pieces, double factor, double limit,
                                 double delta) const;
  std::optional<bool> gaps_hold(const Expression& value, double limit, double delta) const;

  double events(int mean) const;
  bool unbounded_weights() const { return !losses_.common_weight() && !options_.max_weight; }
  /// Whether the mean is a count of events among equal trials.
  bool plain_counts(const Mean& mean) const;
  Interval usable(Interval range, int side) const;

  const Plan& plan_;
  const RowLosses& losses_;
  const std::vector<Interval>& ranges_;
  const CertifyOptions& options_;
  // Of the line in hand:
  double scale_ = 0;
  std::map<int, double> thresholds_;
  std::map<std::pair<std::vector<std::pair<int, double>>, int>, Bound> known_;
};

/// The auxiliaries of an entry's CVaRs, in the order in which their thresholds are kept.
std::vector<int> tail_auxiliaries(const Entry& entry);

}  // namespace dualfit::detail
