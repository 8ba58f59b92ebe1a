// How far a network's scores can go, by carrying an interval for each unit through it.
#include "model/network/network.hpp"
#include "stats/loss_ranges.hpp"

namespace dualfit::detail {
namespace {

/// `first` gives a first-layer unit's input
/// from its weights, and `activate` maps an input to the unit's output.
template <class First, class Activate>
Interval carry(const NetworkFeatures& network, const double* head, double bias, const First& first,
               const Activate& activate) {
  const NetworkShape& shape = network.shape();
  std::vector<Interval> below;
  for (int layer = 0; layer < shape.layers(); ++layer) {
    std::vector<Interval> units;
    for (int unit = 0; unit < shape.units(layer); ++unit) {
      const auto weight = [&](int row) {
        return static_cast<double>(network.weights()[shape.weight_at(layer, row, unit)]);
      };
      Interval input = layer == 0 ? first(weight) : Interval{bias * weight(0), bias * weight(0)};
      for (int i = 0; i < count_of(below); ++i) input.add(weight(i + 1), below[i]);
      units.push_back(activate(input));
    }
    below = std::move(units);
  }
  Interval score{0, 0};
  for (int unit = 0; unit < count_of(below); ++unit) score.add(head[unit], below[unit]);
  return score;
}

HiddenUnit unit_of(const NetworkFeatures& network) {
  const simd::Activation kind = network.shape().activation();
  return kind == simd::Activation::relu      ? HiddenUnit::kRelu
         : kind == simd::Activation::sigmoid ? HiddenUnit::kSigmoid
                                             : HiddenUnit::kTanh;
}

double activation(HiddenUnit unit, double z) {
  if (unit == HiddenUnit::kRelu) return std::max(z, 0.0);
  return unit == HiddenUnit::kTanh ? std::tanh(z) : 1 / (1 + std::exp(-z));
}

}  // namespace

Interval NetworkFeatures::score_range(const Encoding& encoding, const double* head,
                                      const ColumnBounds& bounds) const {
  const auto first = [&](const auto& weight) { return encoding.range(bounds, weight); };
  Interval range = carry(*this, head, 1, first, [unit = unit_of(*this)](Interval z) {
    return Interval{activation(unit, z.lower), activation(unit, z.upper)};
  });
  range.add(head[layout().constant], {constant(), constant()});
  return range;
}

double NetworkFeatures::largest_shift(const Encoding&, const double* head, const View& a,
                                      const View& b) const {
  const auto first = [&](const auto& weight) {
    const double change = a.dot(weight) - b.dot(weight);
    return Interval{change, change};
  };
  const auto respond = [unit = unit_of(*this)](Interval change) {
    return Interval{largest_response(unit, std::min(change.lower, 0.0)),
                    largest_response(unit, std::max(change.upper, 0.0))};
  };
  return carry(*this, head, 0, first, respond).magnitude();
}

}  // namespace dualfit::detail
