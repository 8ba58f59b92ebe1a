// How far a frozen model's scores can go, on any row at all. Only the weights are read.
#pragma once

#include <vector>

#include "dualfit/certificate.hpp"
#include "model/predictor.hpp"
#include "stats/groups.hpp"

namespace dualfit::detail {

/// `head` is a weight for each position of the model's features: an output's, or the difference of
/// two. Either end is infinite where a column without `x_bounds` can push the score that way.
Interval score_range(const Predictor& model, const std::vector<double>& head,
                     const CertifyOptions& options);

/// The most by which the score can differ between two views of one row.
double largest_shift(const Predictor& model, const std::vector<double>& head, const View& a,
                     const View& b, const CertifyOptions& options);

}  // namespace dualfit::detail
