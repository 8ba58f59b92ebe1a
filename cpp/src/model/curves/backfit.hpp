// Chooses an additive model's terms and their smoothing, by fitting each in turn to the residuals
// of the others. docs/method.md describes it.
#pragma once

#include "model/curves/fitted_term.hpp"

namespace dualfit::detail {

/// Wider tables are refused: each row of an additive model is dense.
constexpr std::size_t kMostCurvedColumns = 5000;

class Backfit {
 public:
  /// Starts with a term for each column, in order, all 0.
  Backfit(Team& team, Residuals& rows);

  const std::vector<FittedTerm>& terms() const { return terms_; }

  /// Fits every term again, so many times.
  void sweep(int times);
  /// Fits them once more, with the priors as they are but for this factor on their penalties.
  void settle(double smoothing);
  /// Adds just these pairs of columns.
  void add_pairs(const std::vector<std::pair<int, int>>& columns);
  /// Adds the `count` best pairs, or by default those for which there is evidence.
  void find_pairs(std::optional<int> count);

 private:
  double fit(FittedTerm& term, int solves);
  void ask_monotone(const FittedTerm& term, const std::vector<double>& mass, CellSums& sums) const;
  void advance(FittedTerm& term);
  void refine(FittedTerm& term);
  void pool_priors();
  Axis pair_axis(int column);
  FittedTerm new_pair(int first, int second);
  std::vector<int> strongest_columns() const;
  std::vector<std::pair<double, FittedTerm>> rank_pairs(const std::vector<int>& columns);

  Team& team_;
  Residuals& rows_;
  int columns_;
  std::vector<FittedTerm> terms_;
  bool swept_ = false;
  double gain_ = 0;       // in log-likelihood, of the last sweep
  double precision_ = 1;  // the rows' whole curvature, for one output
  Prior::Sizes typical_ = {};
};

}  // namespace dualfit::detail
