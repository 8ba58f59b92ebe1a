#include "model/network/network.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

#include "base/random.hpp"

namespace dualfit::detail {
namespace {

using simd::kPanel;

Layout last_layer(const NetworkShape& shape) {
  const int units = shape.units(shape.last());
  return Layout::dense(units, round_up(units + 1, simd::kPad));
}

}  // namespace

NetworkShape::NetworkShape(const MLP& settings, const Layout& input, int outputs)
    : units_(settings.hidden),
      input_(input),
      outputs_(outputs),
      activation_(settings.activation == "relu"      ? simd::Activation::relu
                  : settings.activation == "sigmoid" ? simd::Activation::sigmoid
                                                     : simd::Activation::tanh),
      starts_{0} {
  for (int layer = 0; layer < layers(); ++layer) starts_.push_back(panel_at(layer, panels(layer)));
}

std::vector<Parameter> NetworkShape::parameters(bool intercept, double l2) const {
  std::vector<Parameter> all;
  for (int layer = 0; layer < layers(); ++layer) {
    const int fan_in = layer == 0 ? count_of(input_.positions) : units(layer - 1);
    for (int unit = 0; unit < units(layer); ++unit) {
      for (int i = 0; i < fan_in; ++i) {
        all.push_back({weight_at(layer, layer == 0 ? input_.positions[i] : i + 1, unit), l2});
      }
      all.push_back({weight_at(layer, bias_row(layer), unit), 0});
    }
  }
  for (int k = 0; k < outputs_; ++k) {
    for (int unit = 0; unit < units(last()); ++unit) all.push_back({head_weight_at(k, unit), l2});
    if (intercept) all.push_back({intercepts_at() + k, 0});
  }
  return all;
}

double NetworkShape::cost(double row_length) const {
  double total = 0;
  for (int layer = 0; layer < layers(); ++layer) {
    total += ((layer == 0 ? row_length : inputs(layer)) + 10) * units(layer);
  }
  return total;
}

Buffer<float> initial_weights(const NetworkShape& shape, std::uint64_t seed) {
  Buffer<float> weights;
  weights.assign(shape.size(), 0.0F);
  std::uint64_t draws = 0;
  const auto draw = [&, key = stream(seed, Stream::weights)](double variance) {
    return static_cast<float>((2 * uniform(key, draws++) - 1) * std::sqrt(3 * variance));
  };
  // What makes up for the activation's slope; the sigmoid's is a quarter of tanh's.
  const double gain = shape.activation() == simd::Activation::relu      ? 1
                      : shape.activation() == simd::Activation::sigmoid ? 4
                                                                        : 1;
  const Layout& input = shape.input();
  double energy = 0;
  for (int position : input.positions) energy += input.energy[position];
  for (int layer = 0; layer < shape.layers(); ++layer) {
    const int fan_in = layer == 0 ? count_of(input.positions) : shape.units(layer - 1);
    const double variance = layer == 0 ? gain / std::max(energy, 1e-6) / 2 : 2 * gain / fan_in;
    for (int unit = 0; unit < shape.units(layer); ++unit) {
      for (int i = 0; i < fan_in; ++i) {
        weights[shape.weight_at(layer, layer == 0 ? input.positions[i] : i + 1, unit)] =
            draw(variance);
      }
      weights[shape.weight_at(layer, shape.bias_row(layer), unit)] = draw(0.05 * gain);
    }
  }
  const int units = shape.units(shape.last());
  for (int k = 0; k < shape.outputs(); ++k) {
    for (int unit = 0; unit < units; ++unit)
      weights[shape.head_weight_at(k, unit)] = draw(0.25 / units);
  }
  return weights;
}

double squared_norm(const NetworkShape& shape, const Buffer<float>& weights) {
  double sums[kPanel] = {};
  const float* row = weights.data();
  for (int layer = 0; layer < shape.layers(); ++layer) {
    for (int i = 0; i < shape.panels(layer) * shape.inputs(layer); ++i, row += kPanel) {
      if (i % shape.inputs(layer) == shape.bias_row(layer)) continue;
      for (int j = 0; j < kPanel; ++j) sums[j] += std::pow(static_cast<double>(row[j]), 2);
    }
  }
  return std::accumulate(sums, sums + kPanel, 0.0);
}

template <class T>
void Activations<T>::prepare() {
  layers_.resize(shape_.layers());
  for (int layer = 0; layer < shape_.layers(); ++layer) {
    Buffer<T>& values = layers_[layer];
    const std::size_t had = values.size(),
                      needed = static_cast<std::size_t>(count_ | 1) * stride(layer);
    if (had >= needed) continue;
    values.resize(needed, T(0));
    for (std::size_t row = had; layer < shape_.last() && row < needed; row += stride(layer)) {
      values[row + kLead - 1] = 1;
    }
  }
}

template <class T>
void Activations<T>::forward(const T* weights, Span span, simd::LayerInput<T> feed, T* scores,
                             std::ptrdiff_t share) const {
  constexpr int kFewDense = 16;  // up to here, a product of their own costs more than it saves
  const simd::RealKernels<T>& kernels = simd::kernels_of<T>();
  const int layer = span.layer;
  const simd::Band<T> z = band(span);
  const simd::Band<const T> w{weights + shape_.panel_at(layer, span.first), kPanel,
                              static_cast<std::ptrdiff_t>(shape_.panel_size(layer)),
                              shape_.inputs(layer), span.panels};
  const simd::Rows<T>& x = feed.rows;
  const int dense = shape_.bias_row(0) + 1;
  if (layer > 0) {
    for (int p = 0; p < z.panels; ++p) {
      for (int r = 0; r < count_; ++r)
        std::memcpy(z.data + p * z.next + r * z.stride, w.data + p * w.next, kPanel * sizeof(T));
    }
    const simd::Panel<T> a = input(layer);
    add_product<T>(shape_.activation(), a.data + 1, a.stride, 1,
                   {w.data + kPanel, kPanel, w.next, w.count - 1, w.panels}, z);
  } else if (dense <= kFewDense || x.count == 1) {
    feed.dense = dense;
  } else {
    for (int p = 0; p < z.panels; ++p) {
      kernels.multiply({x.count, kPanel, dense, x.dense, x.stride, 1, w.data + p * w.next, kPanel,
                        z.data + p * z.next, z.stride, false});
    }
  }
  kernels.forward(
      shape_.activation(), layer == 0 ? &feed : nullptr, w, z,
      {weights + shape_.head_at(scores ? span.first : 0), scores ? shape_.outputs() : 0}, scores,
      share);
}

template class Activations<float>;
template class Activations<double>;

NetworkFeatures::NetworkFeatures(NetworkShape shape, Buffer<float> weights, bool intercept)
    : Features(last_layer(shape), intercept),
      shape_(std::move(shape)),
      weights_(std::move(weights)) {}

simd::Rows<double> NetworkFeatures::compute(const Design& design, RowList rows, const View* view,
                                            FeatureWorkspace& workspace) const {
  const simd::Rows<float> x = design.read(rows, view, workspace.single_reader);
  Activations<float> activations(shape_, workspace.layers, x.count);
  activations.prepare();
  workspace.block.reset(x.count, layout().stride);
  for (int layer = 0; layer < shape_.layers(); ++layer) {
    const Spans<float> spans(shape_, layer, 1);
    for (int s = 0; s < spans.count(); ++s) {
      const Span span = spans[s];
      activations.forward(weights_.data(), span, {x, 0, {}, nullptr, kZeros});
      if (layer < shape_.last()) continue;
      const simd::Band<float> band = activations.band(span);
      simd::kernels().widen(
          {band.data, band.stride, band.next, band.count, band.panels},
          std::min(span.panels * kPanel, shape_.units(layer) - span.first * kPanel),
          workspace.block.row(0) + span.first * kPanel, workspace.block.stride);
    }
  }
  finish(workspace.block);
  return workspace.block.rows();
}

}  // namespace dualfit::detail
