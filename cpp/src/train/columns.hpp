// `columns_used`: a search that adds and swaps whole columns, under the other requirements.
#pragma once

#include "train/fit.hpp"

namespace dualfit::detail {

/// The tightest limit on columns_used, if there is one.
std::optional<double> column_limit(const std::vector<Constraint>& constraints);

/// Refuses columns_used for a kind of model that cannot search.
void check_column_limit(const Family& family, const std::vector<Constraint>& constraints);

/// Gives each line of columns_used its value.
void count_columns(const Encoding& encoding, const std::vector<Constraint>& constraints,
                   Plan& plan);

struct ColumnChoice {
  Specification specification;  ///< with the other columns `unused`
  double price = 0;             ///< what one more column would gain

  /// Withdraws what was proved of these columns alone, and prices the limit.
  Model restate(const Model& narrow) const;
};

/// `whole` has every column.
ColumnChoice choose_columns(const Setup& whole, const Options& options);

}  // namespace dualfit::detail
