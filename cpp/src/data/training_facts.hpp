// What a certificate must know of a model's training. It is saved with the model.
#pragma once

#include <cstdint>
#include <map>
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

/// How some numbers were spread. Its places are rounded, so that none is one row's value.
struct Histogram {
  double low = 0, high = 0;
  std::vector<double> edges;   ///< a bin holds what is above the last edge, up to its own
  std::vector<double> codes;   ///< special ones, which are no part of the range
  std::vector<double> shares;  ///< of each bin, of what is above them all, and of what is missing
};

/// What training looked like, for drift and for reasons.
struct Profile {
  std::map<std::string, Histogram> columns;
  std::vector<Histogram> scores;
  /// Each column's mean contribution just on the positive side of the cut-off, if it has one.
  std::vector<double> reference;
  std::vector<double> other_reference;  ///< the same, just on the other side
};

struct TrainingFacts {
  std::size_t rows = 0;                            ///< labelled, and of positive weight
  std::vector<TrainingLine> lines;                 ///< one for each line of the result
  std::optional<std::string> unit = std::nullopt;  ///< the column that training's units came from
  std::optional<std::string> exposure = std::nullopt;  ///< as in Dataset
  RowSketch sketch = {};
  std::optional<Profile> profile = std::nullopt;
  /// Hashes of rows, as format 1 had them. They give the rows away, so they are never saved.
  std::vector<std::uint32_t> probes = {};
};

}  // namespace dualfit::detail
