// Which rows train, and which are held out for a certificate.
#pragma once

#include "data/sample.hpp"
#include "dualfit/certificate.hpp"

namespace dualfit::detail {

/// A random split that keeps each unit whole, made by giving rows a weight of 0 and not by copying
/// them. Evident copies become units.
class Split {
 public:
  Split(const Dataset& data, const Specification& specification, Holdout holdout, int threads);

  /// Views that last as long as this does.
  Dataset training() const;
  Dataset held_out() const;
  const Sample& whole() const { return *whole_; }
  const Sample& held() const { return *held_; }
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
  std::optional<Sample> whole_, held_;
};

}  // namespace dualfit::detail
