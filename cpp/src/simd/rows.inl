// Kernels on rows of features, and on one number for each row.

constexpr int kDoubles = kLanes<double>;
constexpr int kPerPad = kPad / kDoubles;

constexpr int kAheadBytes = 4096;

/// The address may be past the end of any array, so it is not formed as a pointer into one.
DUALFIT_INLINE void prefetch(const void* from, std::uintptr_t bytes) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(from) + bytes), 0, 2);
}

template <class S, class T>
bool gather_from(const Run& run, const std::size_t* rows, int count, T* out,
                 std::ptrdiff_t stride) {
  typedef S From __attribute__((vector_size(kDoubles * sizeof(S))));
  typedef T To __attribute__((vector_size(kDoubles * sizeof(T))));
  constexpr int kAhead = 6;
  const Run x = run;
  const auto source = [&](int r) {
    return static_cast<const S*>(x.data) + static_cast<std::ptrdiff_t>(rows[r]) * x.row_stride;
  };
  const bool in_order = count > 1 && rows[count - 1] - rows[0] == std::size_t(count - 1) && x.row_stride > 0 && x.row_stride < 2 * x.length;
  // v * 0 is 0 exactly when v is finite.
  decltype(To{} != To{}) bad{};
  bool finite = true;
  for (int r = 0; r < count; ++r, out += stride) {
    const S* from = source(r);
    // Consecutive rows are followed past the end of the block, into the next.
    const std::uintptr_t ahead =
        in_order ? kAheadBytes * 4 : (source(smaller(r + kAhead, count - 1)) - from) * sizeof(S);
    const auto convert = [&](int j) {
      From raw;
      __builtin_memcpy(&raw, from + j, sizeof raw);
      const Vec<double> moved = __builtin_convertvector(raw, Vec<double>) - load(x.center + j);
      const To scaled = __builtin_convertvector(moved * load(x.factor + j), To);
      __builtin_memcpy(out + j, &scaled, sizeof scaled);
      bad |= scaled * T(0) != T(0);
    };
    int j = 0;
    for (; j + kPad <= x.length; j += kPad) {
      prefetch(from + j, ahead);
      DUALFIT_UNROLL for (int part = 0; part < kPad; part += kDoubles) convert(j + part);
    }
    prefetch(from + x.length - 1, ahead);
    // The last vector overlaps the one before it.
    for (; j < x.length && x.length >= kDoubles; j += kDoubles)
      convert(smaller(j, x.length - kDoubles));
    for (; j < x.length; ++j) {
      out[j] = static_cast<T>((static_cast<double>(from[j]) - x.center[j]) * x.factor[j]);
      finite &= out[j] * T(0) == T(0);
    }
  }
  for (int lane = 0; lane < kDoubles; ++lane) finite &= !bad[lane];
  return finite;
}

template <class T>
bool gather(const Run& run, const std::size_t* rows, int count, T* out, std::ptrdiff_t stride) {
  return run.single ? gather_from<float>(run, rows, count, out, stride)
                    : gather_from<double>(run, rows, count, out, stride);
}

void score(const Rows<double>& rows, const double* weights, double* out) {
  const Rows<double> x = rows;
  const double* dense = x.dense;
  for (int r = 0; r < x.count; ++r, dense += x.stride) {
    Vec<double> sum[kPerPad] = {};
    for (int f = 0; f < x.stride; f += kPad) {
      prefetch(dense + f, kAheadBytes);
      DUALFIT_UNROLL for (int j = 0; j < kPerPad; ++j) {
        sum[j] += load(dense + f + j * kDoubles) * load(weights + f + j * kDoubles);
      }
    }
    DUALFIT_UNROLL for (int j = 1; j < kPerPad; ++j) sum[0] += sum[j];
    double sparse = 0;
    for (int e = x.sparse.start[r]; e < x.sparse.start[r + 1]; ++e) {
      sparse += x.sparse.value[e] * weights[x.sparse.index[e]];
    }
    out[r] = total<double>(sum[0]) + sparse;
  }
}

DUALFIT_INLINE void add_dense(const double* row, int length, double factor, double* sum) {
  for (int f = 0; f < length; f += kPad) {
    DUALFIT_UNROLL for (int j = 0; j < kPad; j += kDoubles) {
      store(sum + f + j, load(sum + f + j) + factor * load(row + f + j));
    }
  }
}

void scatter(const Rows<double>& rows, int count, const std::int32_t* row, const std::int32_t* slot,
             const double* factor, double* sums, std::ptrdiff_t stride) {
  const Rows<double> x = rows;
  for (int i = 0; i < count; ++i) {
    const std::ptrdiff_t r = row ? row[i] : i;
    const double f = factor[i];
    double* sum = slot ? sums + slot[i] * stride : sums;
    add_dense(x.dense + r * x.stride, x.stride, f, sum);
    for (int e = x.sparse.start[r]; e < x.sparse.start[r + 1]; ++e) {
      sum[x.sparse.index[e]] += f * x.sparse.value[e];
    }
  }
}

void scale_rows(const Rows<double>& rows, const double* weight, double* out) {
  const Rows<double> x = rows;
  for (std::ptrdiff_t r = 0, i = 0; r < x.count; ++r) {
    const double w = weight[r];
    for (; i < (r + 1) * x.stride; i += kDoubles) store(out + i, w * load(x.dense + i));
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
  const Vec<double> zero{}, one = splat(1.0);
  for (int f = 0; f < width; f += kDoubles) {
    const Vec<double> origin = load(shift + f);
    Vec<double> sum[4] = {};
    for (std::ptrdiff_t r = 0; r < count; ++r) {
      const Vec<double> value = load(x + r * width + f), moved = value - origin;
      const Vec<double> weighted = weight[r] * moved, nonzero = value != zero ? one : zero;
      sum[0] += weighted;
      sum[1] += weighted * moved;
      sum[2] += nonzero;
      sum[3] += value != one ? nonzero : zero;
    }
    DUALFIT_UNROLL for (int j = 0; j < 4; ++j) {
      store(sums + j * width + f, load(sums + j * width + f) + sum[j]);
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

void decay(const double* x, std::size_t count, double shift, double factor, double* out) {
  each_vector(x, count, [=](Vec<double> v, auto put) {
    put(out, exp_negative(smaller(Vec<double>{}, (v + shift) * factor)));
  });
}

void logistic(const double* x, std::size_t count, double factor, double* p, double* q,
              double* tail) {
  each_vector(x, count, [=](Vec<double> v, auto put) {
    const Vec<double> e = exp_negative(-magnitude<double>(v * factor));
    const Vec<double> high = 1.0 / (1.0 + e), low = e * high;
    put(p, v < 0.0 ? low : high);
    put(q, v < 0.0 ? high : low);
    if (tail) put(tail, log_one_plus(e));
  });
}
