// Kernels on one panel of hidden units or landmarks. A row of a panel lives in registers.

#define DUALFIT_ACROSS(j) DUALFIT_UNROLL for (int j = 0; j < kAcross<T>; ++j)

template <class T>
void add_sparse(const Sparse<T>& rows, const std::int32_t* parent, const T* weights, Panel<T> z) {
  const Sparse<T> x = rows;
  for (int r = 0; r < z.count; ++r) {
    const T* base = z.data + (parent ? parent[r] : r) * z.stride;
    Vec<T> sum[kAcross<T>];
    DUALFIT_ACROSS(j) sum[j] = load(base + j * kLanes<T>);
    for (int e = x.start[r], end = x.start[r + 1]; e < end; ++e) {
      const T* w = weights + static_cast<std::ptrdiff_t>(x.index[e]) * kPanel;
      const Vec<T> value = splat(x.value[e]);
      DUALFIT_ACROSS(j) sum[j] += value * load(w + j * kLanes<T>);
    }
    DUALFIT_ACROSS(j) store(z.data + r * z.stride + j * kLanes<T>, sum[j]);
  }
}

/// Branches mostly change the same feature as the branch before, so its sum stays in registers.
template <class T>
void scatter_branches(const Sparse<T> x, const std::int32_t* parent, Panel<T> delta, T* gradient) {
  Vec<T> held[kAcross<T>] = {};
  T* place = gradient;
  const auto release = [&] {
    DUALFIT_ACROSS(j) store(place + j * kLanes<T>, load(place + j * kLanes<T>) + held[j]);
    DUALFIT_ACROSS(j) held[j] = Vec<T>{};
  };
  for (int r = 0; r < delta.count; ++r) {
    Vec<T> d[kAcross<T>];
    DUALFIT_ACROSS(j) d[j] = load(delta.data + r * delta.stride + j * kLanes<T>);
    T* base = delta.data + parent[r] * delta.stride;
    DUALFIT_ACROSS(j) store(base + j * kLanes<T>, load(base + j * kLanes<T>) + d[j]);
    for (int e = x.start[r], end = x.start[r + 1]; e < end; ++e) {
      T* g = gradient + static_cast<std::ptrdiff_t>(x.index[e]) * kPanel;
      if (g != place) release(), place = g;
      DUALFIT_ACROSS(j) held[j] += x.value[e] * d[j];
    }
  }
  release();
}

template <class T>
void scatter_sparse(const Sparse<T>& rows, const std::int32_t* parent, Panel<T> delta,
                    T* gradient) {
  if (parent) return scatter_branches(rows, parent, delta, gradient);
  const Sparse<T> x = rows;
  for (int r = 0; r < delta.count; ++r) {
    Vec<T> d[kAcross<T>];
    DUALFIT_ACROSS(j) d[j] = load(delta.data + r * delta.stride + j * kLanes<T>);
    for (int e = x.start[r], end = x.start[r + 1]; e < end; ++e) {
      T* g = gradient + static_cast<std::ptrdiff_t>(x.index[e]) * kPanel;
      const Vec<T> value = splat(x.value[e]);
      DUALFIT_ACROSS(j) store(g + j * kLanes<T>, load(g + j * kLanes<T>) + value * d[j]);
    }
  }
}

template <Activation A, class T>
DUALFIT_INLINE Vec<T> activation(Vec<T> z) {
  if constexpr (A == Activation::relu) return larger(z, Vec<T>{});
  if constexpr (A == Activation::sigmoid) return sigmoid(z);
  return T(2) * sigmoid(z + z) - T(1);
}

/// x times the slope of the activation at the point where its value is a.
template <Activation A, class T>
DUALFIT_INLINE Vec<T> times_slope(Vec<T> x, Vec<T> a) {
  if constexpr (A == Activation::relu) return a > T(0) ? x : Vec<T>{};
  if constexpr (A == Activation::sigmoid) return x * (a - a * a);
  return x * (T(1) - a * a);
}

template <Activation A>
struct Tag {
  static constexpr Activation value = A;
};

template <class Body>
DUALFIT_INLINE void with_activation(Activation kind, Body body) {
  if (kind == Activation::relu) return body(Tag<Activation::relu>{});
  if (kind == Activation::sigmoid) return body(Tag<Activation::sigmoid>{});
  body(Tag<Activation::tanh>{});
}

template <class T>
void activate(Activation kind, Panel<T> z, const T* head, int outputs, T* scores) {
  with_activation(kind, [z](auto tag) {
    for (int r = 0; r < z.count; ++r) {
      // All of a row is loaded before any is stored, so that its long chains can be interleaved.
      T* row = z.data + r * z.stride;
      Vec<T> a[kAcross<T>];
      DUALFIT_ACROSS(j) a[j] = activation<tag.value, T>(load(row + j * kLanes<T>));
      DUALFIT_ACROSS(j) store(row + j * kLanes<T>, a[j]);
    }
  });
  for (int k = 0; k < outputs; ++k, head += kPanel, scores += z.count) {
    Vec<T> w[kAcross<T>];
    DUALFIT_ACROSS(j) w[j] = load(head + j * kLanes<T>);
    for (int r = 0; r < z.count; ++r) {
      Vec<T> sum{};
      DUALFIT_ACROSS(j) sum += w[j] * load(z.data + r * z.stride + j * kLanes<T>);
      scores[r] = total<T>(sum);
    }
  }
}

template <class T>
void head_backward(Activation kind, Panel<T> active, const T* head, int outputs, const T* slopes,
                   T* head_gradient, Panel<T> delta) {
  with_activation(kind, [=](auto tag) {
    for (int k = 0; k < outputs; ++k) {
      Vec<T> w[kAcross<T>], g[kAcross<T>];
      DUALFIT_ACROSS(j) {
        w[j] = load(head + k * kPanel + j * kLanes<T>);
        g[j] = load(head_gradient + k * kPanel + j * kLanes<T>);
      }
      for (int r = 0; r < active.count; ++r) {
        const Vec<T> slope = splat(slopes[k * active.count + r]);
        T* d = delta.data + r * delta.stride;
        DUALFIT_ACROSS(j) {
          const Vec<T> a = load(active.data + r * active.stride + j * kLanes<T>);
          const Vec<T> part = times_slope<tag.value, T>(slope * w[j], a);
          g[j] += slope * a;
          store(d + j * kLanes<T>, k == 0 ? part : part + load(d + j * kLanes<T>));
        }
      }
      DUALFIT_ACROSS(j) store(head_gradient + k * kPanel + j * kLanes<T>, g[j]);
    }
  });
}

template <class T>
void chain(Activation kind, Panel<T> active, Panel<T> delta) {
  with_activation(kind, [=](auto tag) {
    for (int r = 0; r < active.count; ++r) {
      T* d = delta.data + r * delta.stride;
      DUALFIT_ACROSS(j) {
        const Vec<T> a = load(active.data + r * active.stride + j * kLanes<T>);
        store(d + j * kLanes<T>, times_slope<tag.value, T>(load(d + j * kLanes<T>), a));
      }
    }
  });
}

template <class T>
void adam(const Adam<T>& settings, std::size_t count, T* gradient, T* weights, T* first,
          T* second) {
  const Adam<T> s = settings;
  for (std::size_t i = 0; i < count; i += kLanes<T>) {
    const Vec<T> w = load(weights + i);
    Vec<T> g = load(gradient + i) + s.l2 * w;
    // Weights that nothing uses would decay into subnormal numbers, which are slow.
    g = magnitude<T>(g) > T(1e-15) ? g : Vec<T>{};
    Vec<T> m = s.decay1 * load(first + i) + (1 - s.decay1) * g;
    m = magnitude<T>(m) > T(1e-20) ? m : Vec<T>{};
    const Vec<T> v = s.decay2 * load(second + i) + ((1 - s.decay2) * g * g + T(1e-19));
    store(first + i, m);
    store(second + i, v);
    store(weights + i, w - s.rate * m * rough_inverse_root<T>(v));
    store(gradient + i, Vec<T>{});
  }
}

void manhattan(const Rows<double>& x, int dense, const double* points, Panel<double> out) {
  using T = double;
  for (int r = 0; r < x.count; ++r) {
    Vec<T> sum[kAcross<T>];
    DUALFIT_ACROSS(j) sum[j] = load(out.data + r * out.stride + j * kLanes<T>);
    for (int f = 0; f < dense; ++f) {
      const Vec<T> value = splat(x.dense[static_cast<std::ptrdiff_t>(r) * x.stride + f]);
      DUALFIT_ACROSS(j) sum[j] += magnitude<T>(value - load(points + f * kPanel + j * kLanes<T>));
    }
    for (int e = x.sparse.start[r]; e < x.sparse.start[r + 1]; ++e) {
      const T* point = points + static_cast<std::ptrdiff_t>(x.sparse.index[e]) * kPanel;
      DUALFIT_ACROSS(j) {
        const Vec<T> z = load(point + j * kLanes<T>);
        sum[j] += magnitude<T>(x.sparse.value[e] - z) - magnitude<T>(z);
      }
    }
    DUALFIT_ACROSS(j) store(out.data + r * out.stride + j * kLanes<T>, sum[j]);
  }
}

void widen(Panel<float> from, int columns, double* out, std::ptrdiff_t stride) {
  for (int r = 0; r < from.count; ++r) {
    for (int j = 0; j < columns; ++j) {
      out[r * stride + j] = static_cast<double>(from.data[r * from.stride + j]);
    }
  }
}
