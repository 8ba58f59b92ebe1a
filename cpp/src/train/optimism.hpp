// How much better a model's rates are on its training rows than they will be on new ones.
#pragma once

#include "train/fit.hpp"

namespace dualfit::detail {

/// For each mean that is a rate, how far its log-odds move. They move about as far wherever the
/// limit lies, which the rate itself does not.
class Optimism {
 public:
  /// The setup and the options must outlive it.
  Optimism(const Setup& setup, const Options& options);
  ~Optimism();

  /// `fitted` is a solver's answer to `plan`, not yet calibrated. Rows are left out one at a time,
  /// or in folds if the features were learnt from the labels or the head overfits much.
  void estimate(const Plan& plan, const Outcome& fitted);

  /// Its sums, as they would be on new rows.
  std::vector<double> sums(const Plan& plan, const Outcome& outcome) const;
  /// Each entry's line on new rows. Nothing for one that has no rate.
  std::vector<std::optional<Line>> expected(const Plan& plan, const Outcome& outcome) const;
  /// The value on the training rows at which `entry` would be expected at its limit, given that
  /// `line` is now expected at `expected`.
  double needed(const Plan& plan, const Entry& entry, const Line& line, const Line& expected) const;

 private:
  class Folds;
  void start_folds();

  const Setup& setup_;
  const Options& options_;
  std::unique_ptr<Folds> folds_;
  std::vector<double> shifts_;
};

}  // namespace dualfit::detail
