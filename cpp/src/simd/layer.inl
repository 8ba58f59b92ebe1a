// A network's layer, forward and backward, on one band; and the optimiser's step. No result depends
// on how the panels are grouped into bands.

template <class T, int P>
DUALFIT_INLINE void activate(Activation kind, Units<T, P>& z) {
  if (kind == Activation::relu) {
    DUALFIT_UNITS(j) z.v[j] = larger(z.v[j], Vec<T>{});
  } else if (kind == Activation::sigmoid) {
    DUALFIT_UNITS(j) z.v[j] = sigmoid(z.v[j]);
  } else {
    DUALFIT_UNITS(j) z.v[j] = T(2) * sigmoid(z.v[j] + z.v[j]) - T(1);
  }
}

/// The activation's slope is read off its value.
template <class T, int P>
DUALFIT_INLINE void times_slope(Activation kind, const Units<T, P>& a, Units<T, P>& x) {
  if (kind == Activation::relu) {
    DUALFIT_UNITS(j) x.v[j] = a.v[j] > T(0) ? x.v[j] : Vec<T>{};
  } else if (kind == Activation::sigmoid) {
    DUALFIT_UNITS(j) x.v[j] *= a.v[j] - a.v[j] * a.v[j];
  } else {
    DUALFIT_UNITS(j) x.v[j] *= T(1) - a.v[j] * a.v[j];
  }
}

template <class T, int P>
struct Forward {
  Activation kind;
  Band<const T> weights;
  Band<T> out;
  Head<T> head;
  T* scores;
  std::ptrdiff_t share;

  DUALFIT_INLINE void finish(Units<T, P> a, int instance) const {
    activate(kind, a);
    a.write(out, instance);
    const Band<const T> w{head.weights, kPanel, head.outputs * kPanel, head.outputs, P};
    for (int k = 0; k < head.outputs; ++k) {
      Vec<T> sums[P] = {};
      DUALFIT_UNITS(j) sums[j / kAcross<T>] += a.v[j] * load(weight_place(w, k, j));
      write_totals<T, P>(sums, scores + k * out.count + instance, share);
    }
  }

  DUALFIT_INLINE void run(const Feed<T> x) const {
    for (int r = 0; r < x.rows.count; ++r) {
      Units<T, P> z;
      x.dense > 0 ? z.clear() : z.read(out, r);
      for (int f = 0; f < x.dense; ++f)
        z.add_feature(x.rows.dense[static_cast<std::ptrdiff_t>(r) * x.rows.stride + f], f, weights);
      if (x.rows.sparse.start) z.add_entries(x.rows.sparse, r, weights);
      finish(z, r);
      if (!x.branch_from) continue;
      for (int b = x.branch_from[r]; b < x.branch_from[r + 1]; ++b) {
        Units<T, P> branch = z;
        branch.add_entries(x.changes, b, weights);
        finish(branch, x.rows.count + b);
      }
    }
  }
};

template <class T, int P>
struct Backward {
  Activation kind;
  Band<T> active, delta, gradient;
  Head<T> head;
  const T* slopes;
  Band<T> head_gradient;
  Units<T, P> first_gradient;  // most heads have one output, whose sum then stays in registers

  DUALFIT_INLINE Units<T, P> delta_of(int instance) {
    Units<T, P> a, d;
    a.read(active, instance);
    const Band<const T> w{head.weights, kPanel, head_gradient.next, head.outputs, P};
    if (head.outputs == 0) {
      d.read(delta, instance);
    } else {
      const T slope = slopes[instance];
      DUALFIT_UNITS(j) d.v[j] = slope * load(weight_place(w, 0, j));
      DUALFIT_UNITS(j) first_gradient.v[j] += slope * a.v[j];
    }
    for (int k = 1; k < head.outputs; ++k) {
      const T slope = slopes[k * active.count + instance];
      d.add_feature(slope, k, w);
      DUALFIT_UNITS(j) {
        T* sum = weight_place(head_gradient, k, j);
        store(sum, load(sum) + slope * a.v[j]);
      }
    }
    times_slope(kind, a, d);
    DUALFIT_UNITS(j) d.v[j] = unfused(d.v[j]);
    return d;
  }

  DUALFIT_INLINE void run(const Feed<T> x) {
    head.outputs > 0 ? first_gradient.read(head_gradient, 0) : first_gradient.clear();
    for (int r = 0; r < x.rows.count; ++r) {
      Units<T, P> d = delta_of(r);
      for (int b = x.branch_from ? x.branch_from[r] : 0,
               end = x.branch_from ? x.branch_from[r + 1] : 0;
           b < end; ++b) {
        const Units<T, P> branch = delta_of(x.rows.count + b);
        branch.scatter(x.changes, b, gradient);
        DUALFIT_UNITS(j) d.v[j] += branch.v[j];
      }
      d.write(delta, r);
      if (x.rows.sparse.start) d.scatter(x.rows.sparse, r, gradient);
    }
    if (head.outputs > 0) first_gradient.write(head_gradient, 0);
  }
};

/// Stands for no feed: every instance is a row with nothing to add.
template <class T>
DUALFIT_INLINE Feed<T> feed_or_none(const Feed<T>* feed, int instances) {
  return feed ? *feed : Feed<T>{{instances, 0, nullptr, {}}, 0, {}, nullptr};
}

template <class T>
void forward(Activation kind, const Feed<T>* feed, Band<const T> weights, Band<T> z, Head<T> head,
             T* scores, std::ptrdiff_t share) {
  with_panels<T>(z.panels, [=](auto panels) {
    Forward<T, panels.value>{kind, weights, z, head, scores, share}.run(feed_or_none(feed, z.count));
  });
}

template <class T>
void backward(Activation kind, const Feed<T>* feed, Band<T> active, Head<T> head, const T* slopes,
              T* head_gradient, Band<T> delta, Band<T> gradient) {
  with_panels<T>(active.panels, [=](auto panels) {
    const Band<T> sums{head_gradient, kPanel, head.outputs * kPanel, head.outputs, panels.value};
    Backward<T, panels.value>{kind, active, delta, gradient, head, slopes, sums, {}}.run(
        feed_or_none(feed, active.count));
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
