#include "model/network/monotone.hpp"

namespace dualfit::detail {
namespace {

/// How a quantity can move as a column moves in the way that must not lower the score.
struct Moves {
  bool up = false, down = false;

  void add(Moves input, double weight) {
    up |= weight > 0 ? input.up : weight < 0 && input.down;
    down |= weight > 0 ? input.down : weight < 0 && input.up;
  }
};

/// By position, for the column's own features.
std::vector<std::pair<int, Moves>> input_moves(const Encoding& encoding, const ShapeLimit& shape) {
  const ColumnTransform& column = encoding.columns[shape.find(encoding)];
  std::vector<std::pair<int, Moves>> all;
  for (int f = 0; f < column.features(); ++f)
    all.emplace_back(encoding.layout.positions[column.first + f], Moves{});
  if (!column.text && !column.curves) {
    all[0].second.add({true, false}, shape.sign() * column.factor);
    return all;
  }
  for (const Wall& wall : shape.walls(column)) {
    std::vector<double> falls(all.size(), 0.0);
    for (const auto& [slot, coefficient] : wall.terms) {
      const auto put = [&, c = coefficient](int feature, double value) {
        falls[feature - column.first] += c * value;
      };
      column.text ? column.encode_level(slot, put) : column.encode_place(slot, put);
    }
    for (std::size_t f = 0; f < all.size(); ++f) all[f].second.add({false, true}, falls[f]);
  }
  return all;
}

int direction_of(int unit) { return unit % 2 == 0 ? 1 : -1; }

}  // namespace

WeightSigns::WeightSigns(const NetworkShape& shape, const Encoding& encoding,
                         const std::vector<ShapeLimit>& shapes) {
  if (shapes.empty()) return;
  least_.assign(shape.size(), -std::numeric_limits<float>::infinity());
  most_.assign(shape.size(), std::numeric_limits<float>::infinity());
  for (const ShapeLimit& limit : shapes) {
    for (const auto& [position, moves] : input_moves(encoding, limit)) {
      for (int unit = 0; unit < shape.units(0); ++unit) {
        if (moves.up) require(shape.weight_at(0, position, unit), direction_of(unit));
        if (moves.down) require(shape.weight_at(0, position, unit), -direction_of(unit));
      }
    }
  }
  for (int layer = 1; layer < shape.layers(); ++layer) {
    for (int input = 0; input < shape.units(layer - 1); ++input) {
      for (int unit = 0; unit < shape.units(layer); ++unit)
        require(shape.weight_at(layer, 1 + input, unit), direction_of(input) * direction_of(unit));
    }
  }
  for (int unit = 0; unit < shape.units(shape.last()); ++unit)
    require(shape.head_weight_at(0, unit), direction_of(unit));
}

void WeightSigns::require(std::size_t place, int sign) { (sign > 0 ? least_ : most_)[place] = 0; }

void WeightSigns::reflect(Buffer<float>& weights) const {
  for (std::size_t i = 0; i < least_.size(); ++i) {
    if (weights[i] < least_[i] || weights[i] > most_[i]) weights[i] = -weights[i];
  }
  clip(weights.data(), 0, weights.size());
}

void WeightSigns::clip(float* __restrict weights, std::size_t first, std::size_t count) const {
  if (least_.empty()) return;
  const float *least = least_.data(), *most = most_.data();
  for (std::size_t i = first; i < first + count; ++i) {
    const float raised = weights[i] < least[i] ? least[i] : weights[i];
    weights[i] = raised > most[i] ? most[i] : raised;
  }
}

// Every activation rises, so a unit moves as its inputs and its weights' signs say.
std::vector<Wall> NetworkFeatures::walls(const Encoding& encoding, const ShapeLimit& shape,
                                         const double*) const {
  std::vector<std::pair<int, Moves>> inputs = input_moves(encoding, shape);
  for (int layer = 0; layer < shape_.layers(); ++layer) {
    std::vector<std::pair<int, Moves>> units;
    for (int unit = 0; unit < shape_.units(layer); ++unit) {
      Moves& own = units.emplace_back(1 + unit, Moves{}).second;
      for (const auto& [row, moves] : inputs)
        own.add(moves, weights_[shape_.weight_at(layer, row, unit)]);
    }
    inputs = std::move(units);
  }
  std::vector<Wall> all;
  for (const auto& [row, moves] : inputs) {
    if (moves.up) all.push_back({{{row - 1, -1}}, 1, false});
    if (moves.down) all.push_back({{{row - 1, 1}}, 1, false});
  }
  return all;
}

}  // namespace dualfit::detail
