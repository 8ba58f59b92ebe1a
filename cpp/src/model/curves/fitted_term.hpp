// One term while it is fitted to the residuals of the others.
#pragma once

#include "model/curves/prior.hpp"
#include "model/curves/residuals.hpp"

namespace dualfit::detail {

class FittedTerm {
 public:
  FittedTerm(std::vector<Axis> axes, int outputs, int columns);

  const AdditiveTerm& term() const { return term_; }
  Prior& prior() { return prior_; }
  const Prior& prior() const { return prior_; }
  /// For each output, the term's table, with a constant of its own.
  const std::vector<double>& tables() const { return tables_; }

  /// Finds the evidence on each wave as if it were alone, which is cheap.
  void glance(const std::vector<CellSums>& sums);
  /// Finds the likeliest weights under the prior, to second order, and the evidence there. Returns
  /// the log of the odds on the term.
  double solve(Team& team, const std::vector<CellSums>& sums);
  /// What those weights would add to the log-likelihood.
  double gain() const { return gain_; }
  /// Moves the tables towards those weights, by `most` in any cell, and returns the change.
  std::vector<double> advance(double share, double most);
  /// Whether the rows settle the finest waves that axis `a` has room for.
  bool wants_finer(int a) const;
  /// The same term and tables, on axes that keep at least the same knots.
  FittedTerm refined(std::vector<Axis> axes, int columns) const;

  /// A wave's prior variance times the rows' precision: above 1, the rows outweigh the prior. It
  /// is infinite for the waves that every model keeps.
  double settled(int wave) const;
  /// With these waves as coordinates, each scaled by its deviation.
  AdditiveTerm with(const std::vector<int>& waves) const;
  /// Of the last solve.
  double weight(int output, int wave) const { return weights_[output * prior_.count() + wave]; }
  double constant(int output) const { return constants_[output]; }

 private:
  std::vector<int> needed() const;
  void glance(const CellSums& sums, const std::vector<double>& slope, Evidence* out) const;
  double solve_waves(Team& team, const CellSums& sums, int output, const std::vector<int>& waves,
                     const Buffer<double>& matrix);
  void solve_levels(const CellSums& sums, int output);

  AdditiveTerm term_;
  Prior prior_;
  int outputs_;
  bool measured_ = false;
  double gain_ = 0;
  std::array<std::vector<double>, 2> sides_;  // each distinct wave along an axis, slot by slot
  std::array<std::vector<int>, 2> side_of_;   // which of those each of the term's waves has
  std::vector<double> alone_;                 // each wave's precision, if it were alone
  std::vector<double> tables_, wanted_, weights_, constants_;
};

}  // namespace dualfit::detail
