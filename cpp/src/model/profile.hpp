// What a model keeps of how its training rows were spread, and how new rows compare with that.
#pragma once

#include "dualfit/handover.hpp"
#include "model/predictor.hpp"

namespace dualfit::detail {

inline int bin_of(const Histogram& histogram, double value) {
  int bin = 0;
  for (const double edge : histogram.edges) bin += value > edge;
  return std::isnan(value) ? count_of(histogram.edges) + 1 : bin;
}

inline bool is_code(const std::vector<double>& codes, double value) {
  return std::find(codes.begin(), codes.end(), value) != codes.end();
}

Profile take_profile(Team& team, const Predictor& model, const Design& design);

Drift measure_drift(Team& team, const Predictor& model, const Design& design);

/// For each column of a large batch that lies largely outside its training range: a warning.
std::map<std::string, std::string> range_warnings(const Predictor& model, const Sample& sample);

const Profile& profile_or_refuse(const Predictor& model);

}  // namespace dualfit::detail
