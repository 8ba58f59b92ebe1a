// A model as its mathematics sees it: features in encoded order and row-major matrices, with none
// of the padding and panels that make it fast. The model file and the ONNX export are made of this.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/predictor.hpp"

namespace dualfit::detail {

struct PlainEncoding {
  // One for each column.
  std::vector<std::string> names;
  std::vector<std::optional<std::vector<std::string>>> levels;  ///< none for numbers
  std::vector<std::uint8_t> missing_feature;
  std::vector<double> fill;
  // One for each feature.
  std::vector<double> center, factor, mean_square;
  std::vector<std::uint8_t> dense;  ///< these are summed first, so it matters to the last bit
};

struct PlainLayer {
  std::vector<float> weights;  ///< a row for each unit
  std::vector<float> biases;
};

/// Encoded rows, compressed.
struct PlainLandmarks {
  std::vector<std::uint32_t> starts, features;
  std::vector<double> values;
};

struct PlainModel {
  PlainEncoding encoding;
  std::vector<PlainLayer> layers;           ///< a network's hidden layers
  std::optional<PlainLandmarks> landmarks;  ///< a kernel model's
  std::vector<double> head;                 ///< a row for each output
  std::vector<double> intercepts;
};

PlainModel to_plain(const Predictor& predictor);
/// Trusts nothing: it refuses parts that do not fit together, before it allocates for them.
Predictor from_plain(const Task& task, const Architecture& architecture, const PlainModel& plain);

}  // namespace dualfit::detail
