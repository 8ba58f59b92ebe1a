// Training that ends in a certificate: rows are held out, and limits tightened so that it can pass.
#pragma once

#include "dualfit/certificate.hpp"
#include "train/fit.hpp"

namespace dualfit::detail {

/// A random split, made by giving rows a weight of 0 and not by copying them.
class Split {
 public:
  Split(const Dataset& data, const Specification& specification, Holdout holdout, int threads);

  /// Views that last as long as this does.
  Dataset training() const;
  Dataset held_out() const;
  /// How many rows are held out in all, and which of this process's own.
  std::size_t count() const { return count_; }
  const std::vector<std::size_t>& rows() const { return rows_; }
  const CertifyOptions& options() const { return holdout_.options; }

 private:
  Dataset data_;
  Holdout holdout_;
  std::size_t count_ = 0;
  std::vector<std::size_t> rows_;
  Buffer<double> training_weights_, held_weights_;
};

/// Solves again from `plain`, the outcome at the user's own limits, with the margins that the
/// held-out rows will need. Only their number is read. The result is against the user's limits.
Outcome fit_with_margins(const Setup& setup, const Split& split, const Options& options,
                         Outcome plain);

}  // namespace dualfit::detail
