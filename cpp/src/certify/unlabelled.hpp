// Rows with no targets, for constraints that need none.
#pragma once

#include "dualfit/certificate.hpp"
#include "dualfit/table.hpp"

namespace dualfit::detail {

class OptionalTargets {
 public:
  /// Without targets, refuses constraints that read them, and makes up some that none will.
  OptionalTargets(Dataset data, const std::vector<Constraint>& constraints,
                  const CertifyOptions& options);
  OptionalTargets(const OptionalTargets&) = delete;

  /// A view that lasts as long as this does.
  const Dataset& data() const { return data_; }

 private:
  Dataset data_;
  std::vector<double> stand_ins_;
};

}  // namespace dualfit::detail
