// A fully connected network: where its weights lie, and its forward pass.
#pragma once

#include <vector>

#include "model/family.hpp"
#include "simd/dispatch.hpp"

namespace dualfit::detail {

/// Weights are one array: each hidden layer panel by panel, then the head panel by panel, then the
/// head's intercepts. A hidden layer's biases are the row of each panel that meets a constant
/// input. Units that pad a panel have zero weights in and out, and keep them.
class NetworkShape {
 public:
  NetworkShape(const MLP& settings, const Layout& input, int outputs);

  int layers() const { return count_of(units_); }
  int last() const { return layers() - 1; }
  int units(int layer) const { return units_[layer]; }
  int panels(int layer) const { return divide_up(units_[layer], simd::kPanel); }
  /// The rows of a panel.
  int inputs(int layer) const { return layer == 0 ? input_.width : 1 + units_[layer - 1]; }
  int bias_row(int layer) const { return layer == 0 ? input_.constant : 0; }
  int outputs() const { return outputs_; }
  simd::Activation activation() const { return activation_; }
  const Layout& input() const { return input_; }

  std::size_t panel_size(int layer) const {
    return static_cast<std::size_t>(inputs(layer)) * simd::kPanel;
  }
  std::size_t panel_at(int layer, int panel) const {
    return starts_[layer] + panel * panel_size(layer);
  }
  std::size_t head_at(int panel) const { return starts_.back() + panel * outputs_ * simd::kPanel; }
  std::size_t intercepts_at() const { return head_at(panels(last())); }
  std::size_t size() const { return intercepts_at() + round_up(outputs_, simd::kPanel); }

  /// The place of a unit's weight on one row of its inputs, and of an output's weight on a unit.
  std::size_t weight_at(int layer, int row, int unit) const {
    return panel_at(layer, unit / simd::kPanel) + static_cast<std::size_t>(row) * simd::kPanel +
           unit % simd::kPanel;
  }
  std::size_t head_weight_at(int output, int unit) const {
    return head_at(unit / simd::kPanel) + output * simd::kPanel + unit % simd::kPanel;
  }

  /// Each weight, unit by unit with its bias last. Biases are spared the `l2`.
  std::vector<Parameter> parameters(bool intercept, double l2 = 0) const;

  /// Multiply-adds in one row's forward pass, roughly.
  double cost(double row_length) const;

 private:
  std::vector<int> units_;
  Layout input_;
  int outputs_;
  simd::Activation activation_;
  std::vector<std::size_t> starts_;
};

/// Random weights that keep the signal's size from layer to layer, and zero intercepts.
Buffer<float> initial_weights(const NetworkShape& shape, std::uint64_t seed);

/// The sum of the squares of the hidden layers' weights, biases aside.
double squared_norm(const NetworkShape& shape, const Buffer<float>& weights);

/// Adjacent panels of a layer, which the kernels take together.
struct Span {
  int layer, first, panels;
};

/// Cuts each layer into spans: as wide as the kernels allow, while every thread still gets one.
template <class T>
class Spans {
 public:
  Spans(const NetworkShape& shape, int layer, int threads)
      : layer_(layer),
        panels_(shape.panels(layer)),
        count_(std::min(panels_,
                        round_up(divide_up(panels_, simd::kernels_of<T>().widest), threads))) {}

  int count() const { return count_; }
  Span operator[](std::size_t i) const {
    const auto edge = [this](std::size_t at) { return static_cast<int>(at * panels_ / count_); };
    return {layer_, edge(i), edge(i + 1) - edge(i)};
  }

 private:
  int layer_, panels_, count_;
};

/// The activations of a few rows. The last layer is stored panel by panel. The others are stored
/// row by row after a constant 1, as the next layer's product wants them.
template <class T>
class Activations {
 public:
  Activations(const NetworkShape& shape, std::vector<Buffer<T>>& layers, int count)
      : shape_(shape), layers_(layers), count_(count) {}

  /// Makes room. Call it once before a forward pass.
  void prepare();
  simd::Band<T> band(Span span) const {
    constexpr int kPanel = simd::kPanel;
    T* all = layers_[span.layer].data();
    if (span.layer < shape_.last())
      return {all + kLead + span.first * kPanel, stride(span.layer), kPanel, count_, span.panels};
    const std::ptrdiff_t next = (count_ | 1) * kPanel;  // odd, to spread over the cache's sets
    return {all + span.first * next, kPanel, next, count_, span.panels};
  }
  /// The input of `layer`, from its constant on.
  simd::Panel<T> input(int layer) const {
    return {&layers_[layer - 1][kLead - 1], stride(layer - 1), count_};
  }

  /// Computes one span. With `scores`, also each panel's share of the outputs, `share` apart.
  void forward(const T* weights, Span span, simd::LayerInput<T> feed, T* scores = nullptr,
               std::ptrdiff_t share = 0) const;

 private:
  static constexpr int kLead = 16;  // keeps panels on cache lines, and strides off powers of two
  int stride(int layer) const { return kLead + shape_.panels(layer) * simd::kPanel; }

  const NetworkShape& shape_;
  std::vector<Buffer<T>>& layers_;
  int count_;
};

/// c += a times b, for a band. ReLU leaves most of `a` zero, and its zeros are skipped.
template <class T>
void add_product(simd::Activation activation, const T* a, std::ptrdiff_t a_row,
                 std::ptrdiff_t a_column, simd::Band<const T> b, simd::Band<T> c) {
  const simd::RealKernels<T>& kernels = simd::kernels_of<T>();
  if (activation == simd::Activation::relu)
    return kernels.multiply_nonzeros(a, a_row, a_column, b, c);
  for (int p = 0; p < c.panels; ++p) {
    kernels.multiply({c.count, simd::kPanel, b.count, a, a_row, a_column, b.data + p * b.next,
                      b.stride, c.data + p * c.next, c.stride, true});
  }
}

class NetworkFeatures : public Features {
 public:
  NetworkFeatures(NetworkShape shape, Buffer<float> weights, bool intercept);

  const NetworkShape& shape() const { return shape_; }
  /// Only the hidden layers' part is used: the predictor holds the head.
  const Buffer<float>& weights() const { return weights_; }

  double cost(const Design& design) const override { return shape_.cost(design.row_length()); }
  simd::Rows<double> compute(const Design& design, RowList rows, const View* view,
                             FeatureWorkspace& workspace) const override;
  bool single_precision() const override { return true; }
  std::shared_ptr<const Basis> basis(Team&) const override { return nullptr; }
  Interval score_range(const Encoding& encoding, const double* head,
                       const ColumnBounds& bounds) const override;
  double largest_shift(const Encoding& encoding, const double* head, const View& a,
                       const View& b) const override;
  std::vector<Wall> walls(const Encoding& encoding, const ShapeLimit& shape,
                          const double* head) const override;
  void write(Archive& a, const Encoding& encoding) const override;
  void describe(const Encoding&, const double*, Description&) const override {}

 private:
  NetworkShape shape_;
  Buffer<float> weights_;
};

/// `settings` has its defaults filled in.
std::unique_ptr<Trainable> trainable_network(const MLP& settings, const TrainingSet& rows);

}  // namespace dualfit::detail
