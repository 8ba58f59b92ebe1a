// Kernels on rows of features, and on one number for each row.

constexpr int kDoubles = kLanes<double>;
constexpr int kPerPad = kPad / kDoubles;

/// Rows are read this many at a time, from places far apart. One core draws memory faster in
/// several streams than in one, and their sums overlap.
constexpr int kStreams = 4;

/// Calls body(Constant<n>, first, step) for sets of n rows that together cover `count`.
template <class Body>
DUALFIT_INLINE void in_streams(int count, Body body) {
  const int step = count / kStreams;
  for (int r = 0; r < step; ++r) body(Constant<kStreams>{}, r, step);
  for (int r = step * kStreams; r < count; ++r) body(Constant<1>{}, r, 0);
}

/// Scores the dense part of N rows, `step` apart.
template <int N>
DUALFIT_INLINE void score_dense(const double* dense, std::ptrdiff_t stride, int step,
                                const double* weights, double* out) {
  Vec<double> sum[N][kPerPad] = {};
  for (int f = 0; f < stride; f += kPad) {
    DUALFIT_UNROLL for (int j = 0; j < kPerPad; ++j) {
      const Vec<double> w = load(weights + f + j * kDoubles);
      DUALFIT_UNROLL for (int s = 0; s < N; ++s) {
        sum[s][j] += load(dense + s * step * stride + f + j * kDoubles) * w;
      }
    }
  }
  DUALFIT_UNROLL for (int s = 0; s < N; ++s) {
    DUALFIT_UNROLL for (int j = 1; j < kPerPad; ++j) sum[s][0] += sum[s][j];
    out[s * step] = total<double>(sum[s][0]);
  }
}

void score(const Rows<double>& rows, const double* weights, double* out) {
  const Rows<double> x = rows;
  in_streams(x.count, [&](auto n, std::ptrdiff_t first, int step) {
    score_dense<n.value>(x.dense + first * x.stride, x.stride, step, weights, out + first);
  });
  if (x.sparse.start[0] == x.sparse.start[x.count]) return;
  for (int r = 0; r < x.count; ++r) {
    double sparse = 0;
    for (int e = x.sparse.start[r]; e < x.sparse.start[r + 1]; ++e) {
      sparse += x.sparse.value[e] * weights[x.sparse.index[e]];
    }
    out[r] += sparse;
  }
}

DUALFIT_INLINE void add_dense(const double* row, int length, double factor, double* sum) {
  for (int f = 0; f < length; f += kPad) {
    DUALFIT_UNROLL for (int j = 0; j < kPad; j += kDoubles) {
      store(sum + f + j, load(sum + f + j) + factor * load(row + f + j));
    }
  }
}

/// Adds the dense columns from `first` on, Groups of kPad at a time while they last.
template <int Groups = (kBytes == 64 ? 16 : 14) / kPerPad>
void add_columns(const Rows<double> x, int count, const std::int32_t* row, const double* factor,
                 double* sums, int first = 0) {
  constexpr int n = Groups * kPerPad;
  for (; first + Groups * kPad <= x.stride; first += Groups * kPad) {
    Vec<double> sum[n];
    DUALFIT_UNROLL for (int j = 0; j < n; ++j) sum[j] = load(sums + first + j * kDoubles);
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      const double* from = x.dense + (row ? row[i] : i) * x.stride + first;
      DUALFIT_UNROLL for (int j = 0; j < n; ++j) sum[j] += factor[i] * load(from + j * kDoubles);
    }
    DUALFIT_UNROLL for (int j = 0; j < n; ++j) store(sums + first + j * kDoubles, sum[j]);
  }
  if constexpr (Groups > 1) {
    if (first < x.stride) add_columns<Groups - 1>(x, count, row, factor, sums, first);
  }
}

void scatter(const Rows<double>& rows, int count, const std::int32_t* row, const std::int32_t* slot,
             const double* factor, double* sums, std::ptrdiff_t stride) {
  const Rows<double> x = rows;
  if (!slot) add_columns(x, count, row, factor, sums);
  if (!slot && x.sparse.start[0] == x.sparse.start[x.count]) return;
  for (int i = 0; i < count; ++i) {
    const std::ptrdiff_t r = row ? row[i] : i;
    const double f = factor[i];
    double* sum = slot ? sums + slot[i] * stride : sums;
    if (slot) add_dense(x.dense + r * x.stride, x.stride, f, sum);
    for (int e = x.sparse.start[r]; e < x.sparse.start[r + 1]; ++e) {
      sum[x.sparse.index[e]] += f * x.sparse.value[e];
    }
  }
}

template <class T>
void scale_rows(const Rows<double>& rows, const double* weight, T* out, std::ptrdiff_t stride) {
  typedef T To __attribute__((vector_size(kDoubles * sizeof(T))));
  const Rows<double> x = rows;
  for (std::ptrdiff_t r = 0; r < x.count; ++r) {
    const double w = weight ? weight[r] : 1;
    for (int f = 0; f < x.stride; f += kDoubles) {
      Vec<double> v = w * load(x.dense + r * x.stride + f);
      // The product of two such floats would be subnormal, which is slow.
      if constexpr (sizeof(T) == 4) v = magnitude<double>(v) < 1e-18 ? Vec<double>{} : v;
      const To scaled = __builtin_convertvector(v, To);
      __builtin_memcpy(out + r * stride + f, &scaled, sizeof scaled);
    }
  }
}

void sparse_gram(const Rows<double>& rows, const double* weight, double* out,
                 std::ptrdiff_t stride) {
  const Rows<double> x = rows;
  for (std::ptrdiff_t r = 0; r < x.count; ++r) {
    const int begin = x.sparse.start[r], end = x.sparse.start[r + 1];
    for (int e = begin; e < end; ++e) {
      const double f = weight[r] * x.sparse.value[e];
      double* sum = out + x.sparse.index[e] * stride;
      add_dense(x.dense + r * x.stride, x.stride, f, sum);
      for (int other = begin; other <= e; ++other) {
        sum[x.sparse.index[other]] += f * x.sparse.value[other];
      }
    }
  }
}

void moments(const double* x, int count, int width, const double* weight, const double* shift,
             double* sums) {
  typedef std::int64_t Counts __attribute__((vector_size(kBytes)));
  constexpr int n = kPerPad > 1 ? 2 : 1;
  for (int first = 0; first < width; first += n * kDoubles) {
    Vec<double> sum[n] = {}, squares[n] = {};
    Counts zeros[n] = {}, ones[n] = {};
    for (std::ptrdiff_t r = 0; r < count; ++r) {
      DUALFIT_UNROLL for (int j = 0; j < n; ++j) {
        const int f = first + j * kDoubles;
        const Vec<double> value = load(x + r * width + f), moved = value - load(shift + f);
        const Vec<double> weighted = weight[r] * moved;
        sum[j] += weighted, squares[j] += weighted * moved;
        zeros[j] -= (Counts)(value == 0.0), ones[j] -= (Counts)(value == 1.0);  // true is -1
      }
    }
    DUALFIT_UNROLL for (int j = 0; j < n; ++j) {
      const Counts nonzeros = count - zeros[j];
      const Vec<double> found[] = {sum[j], squares[j],
                                   __builtin_convertvector(nonzeros, Vec<double>),
                                   __builtin_convertvector(nonzeros - ones[j], Vec<double>)};
      double* place = sums + first + j * kDoubles;
      DUALFIT_UNROLL for (int k = 0; k < 4; ++k)
          store(place + k * width, load(place + k * width) + found[k]);
    }
  }
}

/// Calls body(values, put) for each vector of x. The last one may be partial, and is padded so
/// that it takes the same instructions as the rest.
template <class Body>
DUALFIT_INLINE void each_vector(const double* x, std::size_t count, Body body) {
  for (std::size_t i = 0; i < count; i += kDoubles) {
    const std::size_t left = count - i;
    Vec<double> values{};
    if (left >= kDoubles) {
      values = load(x + i);
    } else {
      for (std::size_t j = 0; j < left; ++j) values[j] = x[i + j];
    }
    body(values, [i, left](double* out, Vec<double> v) {
      if (left >= kDoubles) return store(out + i, v);
      for (std::size_t j = 0; j < left; ++j) out[i + j] = v[j];
    });
  }
}

void exponential(const double* x, std::size_t count, double shift, double factor, double most,
                 double* out) {
  each_vector(x, count, [=](Vec<double> v, auto put) {
    put(out, exp_of(smaller(splat(most), (v + shift) * factor)));
  });
}

void logistic(const double* x, std::size_t count, double factor, double* p, double* q,
              double* tail) {
  each_vector(x, count, [=](Vec<double> v, auto put) {
    const Vec<double> e = exp_of(-magnitude<double>(v * factor));
    const Vec<double> high = 1.0 / (1.0 + e), low = e * high;
    put(p, v < 0.0 ? low : high);
    put(q, v < 0.0 ? high : low);
    if (tail) put(tail, log_one_plus(e));
  });
}
