// Cut-offs for another model's scores: the best that meet the limits, or that can be certified.
#pragma once

#include "audit/cut_table.hpp"
#include "dualfit/certificate.hpp"
#include "dualfit/result.hpp"

namespace dualfit::detail {

struct Thresholds {
  std::vector<double> cutoffs;  ///< for each group
  Result result;                ///< on the rows that they were searched on
  std::optional<Certificate> certificate;
};

/// Of the specification it reads the task, the requirements and the seed. With `confidence`, the
/// model behind the scores must never have seen the rows.
Thresholds fit_thresholds(const Specification& specification, const Dataset& data,
                          GroupedScores rows, const std::optional<CertifyOptions>& confidence,
                          const Resources& resources);

}  // namespace dualfit::detail
