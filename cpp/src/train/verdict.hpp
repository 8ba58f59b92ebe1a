// The result: statuses and values from one exact pass over the returned model, and nothing else.
#pragma once

#include "train/setup.hpp"

namespace dualfit::detail {

/// A solver's answer, with the sums of the exact pass.
struct Assessed {
  Snapshot model;
  Solution solution;
  std::vector<double> sums;
  Merit merit;

  Values values() const { return {sums.data(), solution.point.data() + model.theta.size()}; }
};

/// `tol` is how near the dual bound an optimal objective must be.
Status status_of(const Plan& plan, const Assessed& found, double tol);
Result verdict(const Setup& setup, const Plan& plan, const Assessed& found, double tol);

/// A warning, if a regressor under limits does clearly worse than predicting the mean would.
std::optional<std::string> worse_than_mean(const Setup& setup, const Result& result,
                                           const Resources& resources);

/// Every entry's line, the objective without l2, and the plan's remarks.
Evaluation evaluation(const Plan& plan, const Values& at);

}  // namespace dualfit::detail
