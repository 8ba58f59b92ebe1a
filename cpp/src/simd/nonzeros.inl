// The product with a matrix that is mostly zeros, as ReLU's activations and deltas are. It works in
// squares of 64, whose zeros fit in one word for each row, and whose band of b stays in L1.

constexpr int kSquare = 64;
/// Above this share of non-zeros, dense tiles are faster.
constexpr double kMostNonzero = 0.55;

template <class T>
DUALFIT_INLINE void mask_rows(const Product<T>& p, std::uint64_t* masks) {
  for (int i = 0; i < p.m; ++i) {
    std::uint64_t bits = 0;
    for (int k = 0; k < p.k; k += kPanel) {
      DUALFIT_UNROLL for (int j = k; j < k + kPanel; j += kLanes<T>) {
        bits |= nonzero_bits<T>(load(p.a + i * p.a_row + j)) << j;
      }
    }
    masks[i] = bits & ~std::uint64_t{0} >> (kSquare - p.k);
  }
}

/// For a transposed a. Each lane gathers its own row's bits, 32 at a time.
template <class T>
DUALFIT_INLINE void mask_columns(const Product<T>& p, std::uint64_t* masks) {
  for (int i = 0; i < p.m; i += kLanes<T>) {
    Bits<T> halves[2] = {};
    DUALFIT_UNROLL for (int half = 0; half < 2; ++half) {
      Bits<T> bit = Bits<T>{} + 1;
      for (int k = 32 * half; k < smaller(p.k, 32 * half + 32); ++k, bit += bit)
        halves[half] |= load(p.a + k * p.a_column + i) != 0 ? bit : Bits<T>{};
    }
    for (int lane = 0; lane < kLanes<T>; ++lane)
      masks[i + lane] = halves[0][lane] | std::uint64_t{halves[1][lane]} << 32;
  }
}

template <class T, int P>
void add_masked(const Product<T> p, const std::uint64_t* masks, Band<const T> b, Band<T> c) {
  for (int i = 0; i < p.m; ++i) {
    if (masks[i] == 0) continue;
    Units<T, P> sum;
    sum.read({c, i});
    for (std::uint64_t bits = masks[i]; bits != 0; bits &= bits - 1) {
      const std::ptrdiff_t k = __builtin_ctzll(bits);
      const T x = p.a[i * p.a_row + k * p.a_column];
      sum.add(x, {b, k});
    }
    sum.write({c, i});
  }
}

template <class T>
void multiply_square(Product<T> p, Band<const T> b, Band<T> c) {
  std::uint64_t masks[kSquare];
  p.a_column == 1 ? mask_rows(p, masks) : mask_columns(p, masks);
  int nonzeros = 0;
  for (int i = 0; i < p.m; ++i) nonzeros += __builtin_popcountll(masks[i]);
  if (nonzeros <= kMostNonzero * p.m * p.k) {
    return with_panels<T>(c.panels, [&](auto n) { add_masked<T, n.value>(p, masks, b, c); });
  }
  for (int panel = 0; panel < c.panels; ++panel) {
    for (int j = 0; j < kPanel; j += 2 * kLanes<T>) {
      p.b = b.data + panel * b.next + j, p.c = c.data + panel * c.next + j;
      strip<T, 2>(p);
    }
  }
}

template <class T>
void multiply_nonzeros(const T* a, std::ptrdiff_t a_row, std::ptrdiff_t a_column, Band<const T> b,
                       Band<T> c) {
  for (int k = 0; k < b.count; k += kSquare) {
    for (int i = 0; i < c.count; i += kSquare) {
      Band<const T> from = b;
      Band<T> to = c;
      from.data += k * b.stride, to.data += i * c.stride;
      multiply_square<T>({smaller(kSquare, c.count - i), kPanel, smaller(kSquare, b.count - k),
                          a + i * a_row + k * a_column, a_row, a_column, nullptr, b.stride, nullptr,
                          c.stride, true},
                         from, to);
    }
  }
}
