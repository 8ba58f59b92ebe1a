// What each column promises a model that lacks it: the Lagrangian's quadratic model in the features
// of all the columns, at that model's scores.
#pragma once

#include "solve/subsets.hpp"
#include "train/fit.hpp"

namespace dualfit::detail {

/// A fit on some of the columns.
struct NarrowFit {
  std::unique_ptr<const Setup> setup;
  Outcome outcome;
};

class ColumnRanking {
 public:
  /// `whole` has every column. Both arguments must outlive this.
  ColumnRanking(const Setup& whole, const Resources& resources);

  /// Looks from a fit's scores, or with null from a constant's. The curvature is costly and changes
  /// little, so it is measured only if asked for.
  void look_from(const NarrowFit* fit, bool curvature);
  /// In the objective's units, for each column.
  std::vector<double> gains(const std::vector<int>& chosen) const;
  std::vector<int> survivors(int count) const;

 private:
  std::vector<double> sum_rows(const NarrowFit* fit, bool curvature) const;

  const Setup& whole_;
  const Resources& resources_;
  const FeatureRows& features_;
  Shape shape_;
  bool diagonal_;
  std::vector<int> places_;  // in theta, of the quadratic's variables
  GroupedQuadratic quadratic_;
};

}  // namespace dualfit::detail
