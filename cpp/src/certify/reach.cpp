#include "certify/reach.hpp"

#include <algorithm>
#include <cmath>

#include "model/kernel.hpp"
#include "model/network.hpp"
#include "stats/loss_ranges.hpp"

namespace dualfit::detail {
namespace {

using Intervals = std::vector<Interval>;

/// total += weight * x, where a weight of 0 tames even an infinite x.
void add(Interval& total, double weight, Interval x) {
  if (weight == 0) return;
  total.lower += weight * (weight > 0 ? x.lower : x.upper);
  total.upper += weight * (weight > 0 ? x.upper : x.lower);
}

double size_of(Interval x) { return std::max(-x.lower, x.upper); }

/// The raw values that each feature can take.
Intervals raw_ranges(const Encoding& encoding, const CertifyOptions& options) {
  Intervals raw(encoding.factor.size(), {0, 1});
  for (const EncodedColumn& column : encoding.columns) {
    if (column.text) continue;
    const auto given = options.x_bounds.find(column.name);
    raw[column.first] = given == options.x_bounds.end()
                            ? Interval{-kInfinity, kInfinity}
                            : Interval{std::fmin(given->second.first, column.fill),
                                       std::fmax(given->second.second, column.fill)};
  }
  return raw;
}

/// The range of the sum of weight(position) * feature over an encoded row, its constant included.
template <class Weight>
Interval input_range(const Encoding& encoding, const Intervals& raw, const Weight& weight) {
  const double constant = weight(encoding.layout.constant) * encoding.constant;
  Interval total{constant, constant};
  for (const EncodedColumn& column : encoding.columns) {
    Interval chosen{0, 0};  // a text column sets at most one of its indicators
    for (int f = column.first; f < column.first + column.features(); ++f) {
      const double slope = weight(encoding.layout.positions[f]) * encoding.factor[f];
      add(total, -slope, {encoding.center[f], encoding.center[f]});
      if (column.text) {
        chosen = {std::min(chosen.lower, slope), std::max(chosen.upper, slope)};
      } else {
        add(total, slope, raw[f]);
      }
    }
    add(total, 1, chosen);
  }
  return total;
}

/// The sum of weight(position) * feature in view a, less that in view b.
template <class Weight>
double input_change(const View& a, const View& b, const Weight& weight) {
  const auto part = [&weight](const View& view) {
    double total = 0;
    for (const auto& [position, number] : view.dense) total += weight(position) * number;
    for (const auto& [position, number] : view.sparse) total += weight(position) * number;
    return total;
  };
  return part(a) - part(b);
}

/// Carries an interval for each unit through a network. `first` gives a first-layer unit's input
/// from its weights, and `activate` maps an input to the unit's output.
template <class First, class Activate>
Interval carry(const NetworkFeatures& network, const std::vector<double>& head, double bias,
               const First& first, const Activate& activate) {
  const NetworkShape& shape = network.shape();
  Intervals below;
  for (int layer = 0; layer < shape.layers(); ++layer) {
    Intervals units;
    for (int unit = 0; unit < shape.units(layer); ++unit) {
      const auto weight = [&](int row) {
        return static_cast<double>(network.weights()[shape.weight_at(layer, row, unit)]);
      };
      Interval input = layer == 0 ? first(weight) : Interval{bias * weight(0), bias * weight(0)};
      for (int i = 0; i < count_of(below); ++i) add(input, weight(i + 1), below[i]);
      units.push_back(activate(input));
    }
    below = std::move(units);
  }
  Interval score{0, 0};
  for (int unit = 0; unit < count_of(below); ++unit) add(score, head[unit], below[unit]);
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

/// The RKHS norm of the sum of weights[i] * k(landmark i, .), widened for rounding.
double kernel_norm(const KernelFeatures& kernel, const std::vector<double>& weights) {
  Block<double> gram;
  kernel.compute(kernel.landmarks().rows(), gram);
  double squares = 0, sizes = 0;
  for (int i = 0; i < gram.count; ++i) {
    for (int j = 0; j < gram.count; ++j) {
      const double term = weights[i] * weights[j] * gram.row(i)[j];
      squares += term, sizes += std::abs(term);
    }
  }
  return std::sqrt(std::max(squares, 0.0) + 1e-13 * sizes);
}

/// The largest k(x, x).
double kernel_diagonal(const Kernel& settings, const Encoding& encoding, const Intervals& raw) {
  if (settings.kernel != "polynomial") return 1;
  double squares = 0;
  for (std::size_t f = 0; f < raw.size(); ++f) {
    Interval feature{0, 0};
    add(feature, encoding.factor[f],
        {raw[f].lower - encoding.center[f], raw[f].upper - encoding.center[f]});
    squares += std::pow(size_of(feature), 2);
  }
  return std::pow(*settings.gamma * squares + settings.coef0, settings.degree);
}

/// The kernel is a product of its value on the changed column and on the others, so the change in
/// the score is itself a function of the others' RKHS.
double kernel_shift(const KernelFeatures& kernel, const Layout& input,
                    const std::vector<double>& head, const View& a, const View& b) {
  Block<double> moved, values;
  std::vector<double> weights(kernel.landmarks().count, 0.0);
  for (const auto& [view, sign] : {std::pair(&a, 1), std::pair(&b, -1)}) {
    view->apply(kernel.landmarks().rows(), moved);
    kernel.compute(moved.rows(), values);
    for (int i = 0; i < moved.count; ++i) weights[i] += sign * head[i] * values.row(i)[i];
  }
  return kernel_norm(KernelFeatures(kernel.settings(), input, std::move(moved)), weights);
}

}  // namespace

Interval score_range(const Predictor& model, const std::vector<double>& head,
                     const CertifyOptions& options) {
  const Encoding& encoding = *model.encoding;
  const Intervals raw = raw_ranges(encoding, options);
  const auto from_input = [&](const auto& weight) { return input_range(encoding, raw, weight); };
  Interval range{0, 0};
  if (const auto* network = dynamic_cast<const NetworkFeatures*>(model.features.get())) {
    range = carry(*network, head, 1, from_input, [unit = unit_of(*network)](Interval z) {
      return Interval{activation(unit, z.lower), activation(unit, z.upper)};
    });
  } else if (const auto* kernel = dynamic_cast<const KernelFeatures*>(model.features.get())) {
    const double reach = std::sqrt(kernel_diagonal(kernel->settings(), encoding, raw));
    add(range, kernel_norm(*kernel, head), {-reach, reach});
  } else {
    return from_input([&head](int position) { return head[position]; });
  }
  const double constant = model.features->constant();
  add(range, head[model.features->layout().constant], {constant, constant});
  return range;
}

double largest_shift(const Predictor& model, const std::vector<double>& head, const View& a,
                     const View& b, const CertifyOptions& options) {
  const Interval range = score_range(model, head, options);
  double shift = kInfinity;
  if (const auto* network = dynamic_cast<const NetworkFeatures*>(model.features.get())) {
    const auto first = [&](const auto& weight) {
      const double change = input_change(a, b, weight);
      return Interval{change, change};
    };
    shift = size_of(carry(*network, head, 0, first, [unit = unit_of(*network)](Interval change) {
      return Interval{largest_response(unit, std::min(change.lower, 0.0)),
                      largest_response(unit, std::max(change.upper, 0.0))};
    }));
  } else if (const auto* kernel = dynamic_cast<const KernelFeatures*>(model.features.get())) {
    if (kernel->settings().kernel != "polynomial")
      shift = kernel_shift(*kernel, model.encoding->layout, head, a, b);
  } else {
    shift = std::abs(input_change(a, b, [&head](int position) { return head[position]; }));
  }
  return std::min(shift, range.upper - range.lower);
}

}  // namespace dualfit::detail
