// What a certificate must know of a model's training. It is saved with the model.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace dualfit::detail {

struct TrainingLine {
  std::string name;
  std::size_t constraint = 0;
  std::vector<std::string> groups;  ///< that it compares, which new rows must have too
  std::vector<double> thresholds;   ///< of its CVaRs: the quantiles on the training rows
};

/// Enough to recognise many training rows together, but not one. certify/overlap.cpp explains it.
struct RowSketch {
  std::vector<std::string> columns;
  std::vector<double> steps;  ///< of each column's grid; 0 for text
  int halvings = 0;           ///< of a large table
  std::size_t distinct = 0;   ///< among the rows that were kept
  double chance = 1;          ///< at least the chance that a fresh row equals one of them
  std::vector<std::pair<std::size_t, std::size_t>> digests;  ///< of whole tables, after their rows
  std::vector<std::uint8_t> buckets;                         ///< empty if there is no sketch
};

struct TrainingFacts {
  std::size_t rows = 0;                            ///< labelled, and of positive weight
  std::vector<TrainingLine> lines;                 ///< one for each line of the result
  std::optional<std::string> unit = std::nullopt;  ///< the column that training's units came from
  RowSketch sketch = {};
  /// Hashes of rows, as format 1 had them. They give the rows away, so they are never saved.
  std::vector<std::uint32_t> probes = {};
};

}  // namespace dualfit::detail
