// What a certificate must know of a model's training. It is saved with the model.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace dualfit::detail {

struct TrainingLine {
  std::string name;
  std::size_t constraint = 0;
  std::vector<std::string> groups;  ///< that it compares, which new rows must have too
  std::vector<double> thresholds;   ///< of its CVaRs: the quantiles on the training rows
};

struct TrainingFacts {
  std::size_t rows = 0;               ///< labelled, and of positive weight
  std::vector<std::uint32_t> probes;  ///< hashes of a few of them, by which they are known again
  std::vector<TrainingLine> lines;    ///< one for each line of the result
};

}  // namespace dualfit::detail
