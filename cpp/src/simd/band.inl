// One row of a band of P panels, held in registers.

/// Eight vectors keep two multiply-add units busy, and leave AVX2 some registers to work with.
template <class T>
constexpr int kWidest = kAcross<T> < 8 ? 8 / kAcross<T> : 1;

#define DUALFIT_ACROSS(j) DUALFIT_UNROLL for (int j = 0; j < kAcross<T>; ++j)
#define DUALFIT_UNITS(j) DUALFIT_UNROLL for (int j = 0; j < P * kAcross<T>; ++j)

/// Vector j of row r.
template <class T>
DUALFIT_INLINE T* place(const Band<T>& band, std::ptrdiff_t r, int j) {
  return band.data + j / kAcross<T> * band.next + j % kAcross<T> * kLanes<T> + r * band.stride;
}

/// The same, in a band of weights or of their gradient, whose stride is known.
template <class T>
DUALFIT_INLINE T* weight_place(const Band<T>& band, std::ptrdiff_t r, int j) {
  return band.data + j / kAcross<T> * band.next + j % kAcross<T> * kLanes<T> + r * kPanel;
}

template <class T, int P>
struct Units {
  Vec<T> v[P * kAcross<T>];

  DUALFIT_INLINE void clear() { DUALFIT_UNITS(j) v[j] = Vec<T>{}; }
  DUALFIT_INLINE void read(const Band<T>& from, int r) {
    DUALFIT_UNITS(j) v[j] = load(place(from, r, j));
  }
  DUALFIT_INLINE void write(const Band<T>& to, int r) const {
    DUALFIT_UNITS(j) store(place(to, r, j), v[j]);
  }
  DUALFIT_INLINE void add_to(const Band<T>& to, int r) const {
    DUALFIT_UNITS(j) store(place(to, r, j), load(place(to, r, j)) + v[j]);
  }
  DUALFIT_INLINE void add_feature(T x, int feature, const Band<const T>& weights) {
    DUALFIT_UNITS(j) v[j] += x * load(weight_place(weights, feature, j));
  }
  DUALFIT_INLINE void add_entries(const Sparse<T>& x, int r, const Band<const T>& weights) {
    for (int e = x.start[r], end = x.start[r + 1]; e < end; ++e)
      add_feature(x.value[e], x.index[e], weights);
  }
  /// The adjoint of add_entries.
  DUALFIT_INLINE void scatter(const Sparse<T>& x, int r, const Band<T>& gradient) const {
    for (int e = x.start[r], end = x.start[r + 1]; e < end; ++e) {
      const T value = x.value[e];
      const int feature = x.index[e];
      DUALFIT_UNITS(j) {
        T* sum = weight_place(gradient, feature, j);
        store(sum, load(sum) + value * v[j]);
      }
    }
  }
};

template <auto Value>
struct Constant {
  static constexpr auto value = Value;
};

/// Calls body(Constant<panels>).
template <class T, int P = kWidest<T>, class Body>
DUALFIT_INLINE void with_panels(int panels, Body body) {
  if constexpr (P > 1) {
    if (panels < P) return with_panels<T, P - 1>(panels, body);
  }
  body(Constant<P>{});
}
