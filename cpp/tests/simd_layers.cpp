// The kernels on bands of a network's layer, in every usable table and at every width.
#include "simd_support.hpp"

namespace simd_tests {
namespace {

constexpr Activation kActivations[] = {Activation::relu, Activation::sigmoid, Activation::tanh};

double activation_at(Activation kind, double z) {
  if (kind == Activation::relu) return std::max(z, 0.0);
  return kind == Activation::tanh ? std::tanh(z) : plain_sigmoid(z);
}

double slope_at_value(Activation kind, double a) {
  if (kind == Activation::relu) return a > 0;
  return kind == Activation::tanh ? 1 - a * a : a * (1 - a);
}

/// Random panels, one after another.
template <class T>
struct Sheet {
  Sheet(int rows, int width, int row_stride = kPanel, double size = 1)
      : count(rows),
        panels(width),
        stride(row_stride),
        values(noise<T>(count * panels * stride + 1, -size, size)) {}

  int place(int r, int unit) const { return (unit / kPanel * count + r) * stride + unit % kPanel; }
  double at(int r, int unit) const { return values[place(r, unit)]; }
  template <class U = T>
  Band<U> band(int first, int width) {
    return {&values[first * count * stride], stride, count * stride, count, width};
  }

  int count, panels, stride;
  std::vector<T> values;
};

/// A layer and what surrounds it. A first layer has as many branches as rows, unevenly spread.
template <class T>
struct Layer {
  Layer(Activation activation, int width, int head_outputs, bool is_first)
      : kind(activation), panels(width), outputs(head_outputs), first(is_first) {}

  Activation kind;
  int panels, outputs;
  bool first;
  int units = panels * kPanel, instances = first ? 2 * kRows : kRows;
  Mixed<T> x{kPad, 11}, changes{0, x.width};
  Indices parent = {0, 3, 3, 3, 4, 5, 5, 7, 8, 10, 11, 11, 12};
  Indices branch_from = {0, 1, 1, 1, 4, 5, 7, 7, 8, 9, 9, 10, 12, 13};
  Sheet<T> weights{x.width, panels}, head{outputs, panels, kPanel, 0.3},
      z{instances, panels, kStride};
  Sheet<T> delta{instances, panels, kStride}, gradient{x.width, panels},
      head_gradient{outputs, panels};
  std::vector<T> scores = noise<T>(panels * outputs * instances + 1), slopes = scores;

  int row_of(int instance) const { return instance < kRows ? instance : parent[instance - kRows]; }
  /// An instance's feature, as far as the kernels add it when they take `dense` dense features.
  double fed(int instance, int f, int dense) const {
    const double own = f < dense || f >= x.stride ? x.at(row_of(instance), f) : 0;
    return !first ? 0 : instance < kRows ? own : own + changes.at(instance - kRows, f);
  }

  void forward(const RealKernels<T>& kernels, int dense, int width) {
    const LayerInput<T> feed{x.rows(), dense, changes.sparse(), parent.data(), branch_from.data()};
    for (int p = 0; p < panels; p += width) {
      kernels.forward(kind, first ? &feed : nullptr, weights.template band<const T>(p, width),
                      z.band(p, width), {head.band(p, width).data, outputs},
                      &scores[p * outputs * instances], outputs * instances);
    }
  }
  void backward(const RealKernels<T>& kernels, int width) {
    const LayerInput<T> feed{x.rows(), 0, changes.sparse(), parent.data(), branch_from.data()};
    for (int p = 0; p < panels; p += width) {
      kernels.backward(kind, first ? &feed : nullptr, z.band(p, width),
                       {head.band(p, width).data, outputs}, slopes.data(),
                       head_gradient.band(p, width).data, delta.band(p, width),
                       gradient.band(p, width));
    }
  }
};

template <class T, class Body>
void each_layer(Body body) {
  each_table([&](const Kernels& table) {
    for (int panels = 1; panels <= kernels_of<T>(table).widest; ++panels) {
      for (Activation kind : kActivations) {
        for (int outputs : {0, 1, 3}) {
          for (bool first : {false, true}) {
            INFO(panels, " panels, ", outputs, " outputs, first: ", first);
            body(kernels_of<T>(table), Layer<T>(kind, panels, outputs, first));
          }
        }
      }
    }
  });
}

TEST_CASE_TEMPLATE("forward, at extremes too, and alike in bands of any width", T, float, double) {
  each_layer<T>([](const RealKernels<T>& kernels, Layer<T> l) {
    const int dense = l.first && l.outputs != 1 ? 5 : 0;
    if (l.kind != Activation::relu)
      std::copy_n(Doubles{1e30, -1e30, 90, -90}.begin(), 4, &l.z.values[0]);
    Doubles expected = widened(l.z.values), scores(l.scores.size());
    scores.back() = l.scores.back();
    for (int i = 0; i < l.instances; ++i) {
      for (int u = 0; u < l.units; ++u) {
        double sum = dense > 0 ? 0 : l.z.at(l.row_of(i), u);
        for (int f = 0; f < l.x.width; ++f) sum += l.fed(i, f, dense) * l.weights.at(f, u);
        const double a = expected[l.z.place(i, u)] = activation_at(l.kind, sum);
        for (int k = 0; k < l.outputs; ++k)
          scores[(u / kPanel * l.outputs + k) * l.instances + i] += a * l.head.at(k, u);
      }
    }
    Layer<T> narrow = l;
    l.forward(kernels, dense, l.panels), narrow.forward(kernels, dense, 1);
    check_close(l.z.values, expected, 50);
    check_close(l.scores, scores);
    CHECK((l.z.values == narrow.z.values && l.scores == narrow.scores));
  });
}

TEST_CASE_TEMPLATE("backward, alike in bands of any width", T, float, double) {
  each_layer<T>([](const RealKernels<T>& kernels, Layer<T> l) {
    for (T& a : l.z.values) a = static_cast<T>(activation_at(l.kind, a));
    Doubles delta = widened(l.delta.values), gradient = widened(l.gradient.values),
            head_gradient = widened(l.head_gradient.values);
    for (int i = 0; i < l.instances; ++i) {
      for (int u = 0; u < l.units; ++u) {
        double d = l.outputs == 0 ? l.delta.at(i, u) : 0;
        for (int k = 0; k < l.outputs; ++k) {
          d += l.slopes[k * l.instances + i] * l.head.at(k, u);
          head_gradient[l.head.place(k, u)] += l.slopes[k * l.instances + i] * l.z.at(i, u);
        }
        d *= slope_at_value(l.kind, l.z.at(i, u));
        delta[l.delta.place(i, u)] = d;
        if (i >= kRows) delta[l.delta.place(l.row_of(i), u)] += d;
        for (int f = 0; f < l.x.width; ++f) gradient[l.gradient.place(f, u)] += l.fed(i, f, 0) * d;
      }
    }
    Layer<T> narrow = l;
    l.backward(kernels, l.panels), narrow.backward(kernels, 1);
    check_close(l.delta.values, delta);
    check_close(l.gradient.values, gradient);
    check_close(l.head_gradient.values, head_gradient);
    CHECK((l.delta.values == narrow.delta.values && l.gradient.values == narrow.gradient.values &&
           l.head_gradient.values == narrow.head_gradient.values));
  });
}

TEST_CASE_TEMPLATE("multiply_nonzeros gives the bits of multiply", T, float, double) {
  each_table([](const Kernels& table) {
    const RealKernels<T>& kernels = kernels_of<T>(table);
    for (int trial = 0; trial < 12; ++trial) {
      const int m = 1 + 13 * trial % 80, k = 1 + 29 * trial % 140,
                panels = 1 + trial % kernels.widest;
      const int a_row = trial % 2 ? 1 : 160, a_column = trial % 2 ? 96 : 1;
      INFO(m, " by ", panels, " panels by ", k);
      auto a = noise<T>(160 * 96);
      for (T& value : a) value = static_cast<int>(generator() % 4) <= trial % 3 ? value : 0;
      Sheet<T> b(k, panels, kStride), c(m, panels, kStride), dense = c;
      for (int p = 0; p < panels; ++p) {
        kernels.multiply({m, kPanel, k, a.data(), a_row, a_column, b.band(p, 1).data, kStride,
                          dense.band(p, 1).data, kStride, true});
      }
      kernels.multiply_nonzeros(a.data(), a_row, a_column, b.template band<const T>(0, panels),
                                c.band(0, panels));
      check_close(c.values, widened(dense.values), 0);
    }
  });
}

}  // namespace
}  // namespace simd_tests
