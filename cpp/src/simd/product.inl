// The dense matrix product. Each entry is one chain of multiply-adds in the order of k, whatever
// tile it falls in.

constexpr int kTileRows = kBytes == 64 ? 12 : 6;  // leaves registers for one row of b, and an a
constexpr int kDepth = 256;                       // a strip of b this deep stays in L1
constexpr int kBandRows = 132;                    // a band of a this tall stays in L2

template <class T, int M, int N>
DUALFIT_INLINE void tile(const Product<T>& p, const T* a, const T* b, T* c) {
  Vec<T> sum[M][N];
  DUALFIT_UNROLL for (int i = 0; i < M; ++i) {
    DUALFIT_UNROLL for (int j = 0; j < N; ++j) {
      sum[i][j] = p.accumulate ? load(c + i * p.c_row + j * kLanes<T>) : Vec<T>{};
    }
  }
  const std::ptrdiff_t a_row = p.a_row, a_column = p.a_column, b_row = p.b_row;
  _Pragma("GCC unroll 2") for (int k = p.k; k > 0; --k, a += a_column, b += b_row) {
    Vec<T> row[N];
    DUALFIT_UNROLL for (int j = 0; j < N; ++j) row[j] = load(b + j * kLanes<T>);
    DUALFIT_UNROLL for (int i = 0; i < M; ++i) {
      const Vec<T> x = splat(a[i * a_row]);
      DUALFIT_UNROLL for (int j = 0; j < N; ++j) sum[i][j] += x * row[j];
    }
  }
  DUALFIT_UNROLL for (int i = 0; i < M; ++i) {
    DUALFIT_UNROLL for (int j = 0; j < N; ++j) store(c + i * p.c_row + j * kLanes<T>, sum[i][j]);
  }
}

/// All rows of a strip N vectors wide: tiles of M rows, then lower tiles for what is left.
template <class T, int N, int M = kTileRows>
void strip(const Product<T>& p, int row = 0) {
  // Under four rows, a tile has too few sums to hide their latency, so the last two share evenly.
  const int rest = (p.m - row) % M, end = M > 4 && rest > 0 && rest < 4 ? p.m - M : p.m;
  for (; row + M <= end; row += M) tile<T, M, N>(p, p.a + row * p.a_row, p.b, p.c + row * p.c_row);
  if constexpr (M > 1) {
    if (row < p.m) strip<T, N, (M > 8 ? 8 : M - 1)>(p, row);
  }
}

template <class T, int N>
void packed_strip(Product<T> p) {
  constexpr int width = N * kLanes<T>;
  alignas(64) T packed[kDepth * width];
  // Rows of b far apart collide in the cache and cost a page each, so bring them together.
  if (p.b_row > kPanel && p.m >= 4 * kTileRows) {
    for (int k = 0; k < p.k; ++k) {
      __builtin_memcpy(packed + k * width, p.b + k * p.b_row, width * sizeof(T));
    }
    p.b = packed;
    p.b_row = width;
  }
  strip<T, N>(p);
}

template <class T>
DUALFIT_APART void multiply_in_bands(const Product<T>& whole) {
  for (int k = 0; k == 0 || k < whole.k; k += kDepth) {
    for (int i = 0; i < whole.m; i += kBandRows) {
      Product<T> p = whole;
      p.k = smaller(kDepth, whole.k - k);
      p.m = smaller(kBandRows, whole.m - i);
      p.a += i * p.a_row + k * p.a_column;
      p.accumulate = whole.accumulate || k > 0;
      for (int j = 0; j < whole.n; j += 2 * kLanes<T>) {
        p.b = whole.b + k * whole.b_row + j;
        p.c = whole.c + i * whole.c_row + j;
        j + 2 * kLanes<T> <= whole.n ? packed_strip<T, 2>(p) : packed_strip<T, 1>(p);
      }
    }
  }
}

template <class T>
void multiply(const Product<T>& p) {
  // One record against one panel is over before the bands and strips could be set up.
  if (p.m == 1 && p.n == kPanel) return tile<T, 1, kAcross<T>>(p, p.a, p.b, p.c);
  multiply_in_bands(p);
}
