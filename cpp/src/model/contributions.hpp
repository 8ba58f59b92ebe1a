// What each term, or each column, adds to the scores of a block of rows.
#pragma once

#include "model/predictor.hpp"

namespace dualfit::detail {

class Contributions {
 public:
  /// One thread's.
  struct Workspace {
    FeatureWorkspace features;
    Buffer<double> values;
  };

  /// Both arguments must outlive it. It refuses a model that has no terms.
  Contributions(const Predictor& model, const Design& design);

  int terms() const { return count_of(map_.columns); }
  /// For each output and term, a run of the rows. It lives until the next use of `workspace`.
  double* by_term(RowList rows, Workspace& workspace) const;
  /// For a model with one output: a run for each column, in which a pair counts half to each.
  const double* by_column(RowList rows, Workspace& workspace) const;

 private:
  const Predictor& model_;
  const Design& design_;
  TermMap map_;
};

TermMap terms_or_refuse(const Predictor& model);

/// 1 if a higher score favours the positive one of two classes, and -1 if a lower does.
inline double favoured(const Task& task) { return task.positive == 0 ? -1 : 1; }

}  // namespace dualfit::detail
