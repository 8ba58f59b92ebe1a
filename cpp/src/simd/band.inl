// One row of a band of P panels, held in registers.

/// Eight vectors keep two multiply-add units busy, and leave AVX2 some registers to work with.
template <class T>
constexpr int kWidest = kAcross<T> < 8 ? 8 / kAcross<T> : 1;

#define DUALFIT_ACROSS(j) DUALFIT_UNROLL for (int j = 0; j < kAcross<T>; ++j)
#define DUALFIT_UNITS(j) DUALFIT_UNROLL for (int j = 0; j < P * kAcross<T>; ++j)

/// Where a row lies in each panel.
template <class T, int P>
struct Places {
  DUALFIT_INLINE Places(T* first, std::ptrdiff_t next) {
    DUALFIT_UNROLL for (int p = 0; p < P; ++p) {
      at[p] = first + p * next;
      asm("" : "+r"(at[p]));  // or the compiler gives every vector an address register of its own
    }
  }
  DUALFIT_INLINE Places(const Band<T>& band, std::ptrdiff_t r)
      : Places(band.data + r * band.stride, band.next) {}
  DUALFIT_INLINE T* operator[](int j) const {
    return at[j / kAcross<T>] + j % kAcross<T> * kLanes<T>;
  }

  T* at[P];
};

template <class T, int P>
struct Units {
  Vec<T> v[P * kAcross<T>];

  DUALFIT_INLINE void clear() { DUALFIT_UNITS(j) v[j] = Vec<T>{}; }
  DUALFIT_INLINE void read(Places<T, P> from) { DUALFIT_UNITS(j) v[j] = load(from[j]); }
  DUALFIT_INLINE void write(Places<T, P> to) const { DUALFIT_UNITS(j) store(to[j], v[j]); }
  DUALFIT_INLINE void add(T x, Places<const T, P> from) {
    DUALFIT_UNITS(j) v[j] += x * load(from[j]);
  }
  DUALFIT_INLINE void add_to(T x, Places<T, P> to) const {
    DUALFIT_UNITS(j) store(to[j], load(to[j]) + x * v[j]);
  }
  DUALFIT_INLINE void add_entries(const Sparse<T>& x, int r, const Band<const T>& weights) {
    for (std::ptrdiff_t e = x.start[r], end = x.start[r + 1]; e < end; ++e)
      add(x.value[e], {weights.data + std::ptrdiff_t{x.index[e]} * kPanel, weights.next});
  }
  /// The adjoint of add_entries.
  DUALFIT_INLINE void scatter(const Sparse<T>& x, int r, const Band<T>& gradient) const {
    for (std::ptrdiff_t e = x.start[r], end = x.start[r + 1]; e < end; ++e)
      add_to(x.value[e], {gradient.data + std::ptrdiff_t{x.index[e]} * kPanel, gradient.next});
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
