// A network's layer, forward and backward, on one band; and the optimiser's step. No result depends
// on how the panels are grouped into bands.
//
// Each stage is a loop of its own, over a few rows that stay in L1. Fused, the stages would need
// more registers than AVX2 has, and a row would be too long a chain to overlap with the next.

constexpr int kStageRows = 32;

template <Activation Kind, class T>
DUALFIT_INLINE Vec<T> activate(Vec<T> z) {
  if constexpr (Kind == Activation::relu) return larger(z, Vec<T>{});
  if constexpr (Kind == Activation::sigmoid) return sigmoid(z);
  return T(2) * sigmoid(z + z) - T(1);
}

/// The activation's slope is read off its value.
template <Activation Kind, class T>
DUALFIT_INLINE Vec<T> times_slope(Vec<T> a, Vec<T> x) {
  if constexpr (Kind == Activation::relu) return a > T(0) ? x : Vec<T>{};
  if constexpr (Kind == Activation::sigmoid) return x * (a - a * a);
  return x * (T(1) - a * a);
}

template <class Body>
DUALFIT_INLINE void with_activation(Activation kind, Body body) {
  if (kind == Activation::relu) return body(Constant<Activation::relu>{});
  if (kind == Activation::sigmoid) return body(Constant<Activation::sigmoid>{});
  body(Constant<Activation::tanh>{});
}

template <class T>
DUALFIT_INLINE Panel<T> part_of(const Band<T>& band, int panel, int first, int end) {
  return {band.data + panel * band.next + first * band.stride, band.stride, end - first};
}

/// Adds the feed's share to rows [first, end) of z, and writes their branches.
template <class T, int P>
DUALFIT_APART void add_feed(const LayerInput<T> x, int first, int end, const Band<const T> weights,
                            const Band<T> out) {
  for (int r = first; r < end; ++r) {
    Units<T, P> z;
    x.dense > 0 ? z.clear() : z.read({out, r});
    for (int f = 0; f < x.dense; ++f)
      z.add(x.rows.dense[static_cast<std::ptrdiff_t>(r) * x.rows.stride + f], {weights, f});
    z.add_entries(x.rows.sparse, r, weights);
    z.write({out, r});
    for (int b = x.branch_from[r], last = x.branch_from[r + 1]; b < last; ++b) {
      z.add_entries(x.changes, b, weights);
      z.write({out, x.rows.count + b});
      if (b + 1 < last) z.read({out, r});
    }
  }
}

/// The adjoint of add_feed, but for the dense features.
template <class T, int P>
DUALFIT_APART void scatter_feed(const LayerInput<T> x, int first, int end, const Band<T> delta,
                                const Band<T> gradient) {
  for (int b = x.branch_from[first], last = x.branch_from[end]; b < last; ++b) {
    Units<T, P> d;
    d.read({delta, x.rows.count + b});
    d.scatter(x.changes, b, gradient);
    d.add_to(1, {delta, x.parent[b]});
  }
  if (x.rows.sparse.start[first] == x.rows.sparse.start[end]) return;
  for (int r = first; r < end; ++r) {
    Units<T, P> d;
    d.read({delta, r});
    d.scatter(x.rows.sparse, r, gradient);
  }
}

template <Activation Kind, class T>
DUALFIT_APART void activate_panel(Panel<T> z) {
  for (int r = 0; r < z.count; ++r, z.data += z.stride) {
    Vec<T> a[kAcross<T>];
    DUALFIT_ACROSS(j) a[j] = activate<Kind, T>(load(z.data + j * kLanes<T>));
    DUALFIT_ACROSS(j) store(z.data + j * kLanes<T>, a[j]);
  }
}

/// scores[r] = row r times the weights.
template <class T>
DUALFIT_APART void score_panel(Panel<T> a, const T* weights, T* scores) {
  Vec<T> w[kAcross<T>];
  DUALFIT_ACROSS(j) w[j] = load(weights + j * kLanes<T>);
  const auto product = [&](int r) {
    Vec<T> sum{};
    DUALFIT_ACROSS(j) sum += load(a.data + r * a.stride + j * kLanes<T>) * w[j];
    return sum;
  };
  int r = 0;
  for (; r + 4 <= a.count; r += 4) {
    const auto totals = four_totals<T>(product(r), product(r + 1), product(r + 2), product(r + 3));
    __builtin_memcpy(scores + r, &totals, sizeof totals);
  }
  for (; r < a.count; ++r) scores[r] = four_totals<T>(product(r), Vec<T>{}, Vec<T>{}, Vec<T>{})[0];
}

/// One panel's share of `backward`, for one output: those before it have left their sum in `delta`
/// if `Adds`, and the activation's slope comes in if it is the `Last`.
template <Activation Kind, bool Adds, bool Last, class T>
DUALFIT_APART void head_delta(Panel<T> active, const T* weights, const T* slopes, T* gradient,
                              Panel<T> delta) {
  Vec<T> w[kAcross<T>], sum[kAcross<T>];
  DUALFIT_ACROSS(j) w[j] = load(weights + j * kLanes<T>), sum[j] = load(gradient + j * kLanes<T>);
  for (int r = 0; r < active.count; ++r, active.data += active.stride, delta.data += delta.stride) {
    const T slope = slopes[r];
    DUALFIT_ACROSS(j) {
      const Vec<T> a = load(active.data + j * kLanes<T>);
      if constexpr (Kind == Activation::sigmoid && Last && !Adds) {
        const Vec<T> t = slope * a;  // serves both, which saves a product
        sum[j] += t;
        store(delta.data + j * kLanes<T>, (t - t * a) * w[j]);
        continue;
      }
      Vec<T> d = slope * w[j];
      if constexpr (Adds) d += load(delta.data + j * kLanes<T>);
      sum[j] += slope * a;
      store(delta.data + j * kLanes<T>, Last ? times_slope<Kind, T>(a, d) : d);
    }
  }
  DUALFIT_ACROSS(j) store(gradient + j * kLanes<T>, sum[j]);
}

template <Activation Kind, class T>
DUALFIT_APART void chain(Panel<T> active, Panel<T> delta) {
  for (int r = 0; r < active.count; ++r, active.data += active.stride, delta.data += delta.stride) {
    DUALFIT_ACROSS(j) {
      T* d = delta.data + j * kLanes<T>;
      store(d, times_slope<Kind, T>(load(active.data + j * kLanes<T>), load(d)));
    }
  }
}

/// Calls before(first, end) on a few rows, stage(first, end) on them and on their branches, and
/// after(first, end).
template <class T, class Before, class Stage, class After>
DUALFIT_INLINE void each_stretch(const LayerInput<T>* feed, int instances, Before before,
                                 Stage stage, After after) {
  const int rows = feed ? feed->rows.count : instances;
  for (int first = 0; first < rows; first += kStageRows) {
    const int end = smaller(first + kStageRows, rows);
    if (feed) before(first, end);
    stage(first, end);
    if (feed) stage(rows + feed->branch_from[first], rows + feed->branch_from[end]);
    if (feed) after(first, end);
  }
}

template <class T>
void forward(Activation kind, const LayerInput<T>* feed, Band<const T> weights, Band<T> z,
             Head<T> head, T* scores, std::ptrdiff_t share) {
  const auto add = [&](int first, int end) {
    with_panels<T>(z.panels, [&](auto n) { add_feed<T, n.value>(*feed, first, end, weights, z); });
  };
  const auto finish = [&](int first, int end) {
    for (int p = 0; p < z.panels; ++p) {
      const Panel<T> part = part_of(z, p, first, end);
      with_activation(kind, [&](auto given) { activate_panel<given.value>(part); });
      for (int k = 0; k < head.outputs; ++k) {
        score_panel(part, head.weights + (p * head.outputs + k) * kPanel,
                    scores + p * share + k * z.count + first);
      }
    }
  };
  each_stretch(feed, z.count, add, finish, [](int, int) {});
}

template <class T>
void backward(Activation kind, const LayerInput<T>* feed, Band<T> active, Head<T> head,
              const T* slopes, T* head_gradient, Band<T> delta, Band<T> gradient) {
  const auto find_deltas = [&](int first, int end) {
    for (int p = 0; p < active.panels; ++p) {
      const Panel<T> a = part_of(active, p, first, end), d = part_of(delta, p, first, end);
      const auto output = [&](auto kernel, int k) {
        const int at = (p * head.outputs + k) * kPanel;
        kernel(a, head.weights + at, slopes + k * active.count + first, head_gradient + at, d);
      };
      with_activation(kind, [&](auto given) {
        if (head.outputs == 1) return output(head_delta<given.value, false, true, T>, 0);
        for (int k = 0; k < head.outputs; ++k) {
          output(k == 0 ? head_delta<Activation::relu, false, false, T>
                        : head_delta<Activation::relu, true, false, T>,
                 k);
        }
        chain<given.value>(a, d);
      });
    }
  };
  const auto scatter = [&](int first, int end) {
    with_panels<T>(active.panels,
                   [&](auto n) { scatter_feed<T, n.value>(*feed, first, end, delta, gradient); });
  };
  each_stretch(feed, active.count, [](int, int) {}, find_deltas, scatter);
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
