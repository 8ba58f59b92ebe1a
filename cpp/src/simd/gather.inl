// Reads the caller's numbers, of type S, into scaled rows of type T.

/// The address may be past the end of any array, so it is not formed as a pointer into one.
DUALFIT_INLINE void fetch_ahead(const void* from, std::uintptr_t bytes) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(from) + bytes));
}

/// v * 0 is 0 exactly when v is finite, and NaN otherwise, so `zeros` sums such products.
template <class S, class T>
struct Gather {
  typedef S From __attribute__((vector_size(kDoubles * sizeof(S))));
  typedef T To __attribute__((vector_size(kDoubles * sizeof(T))));

  Run x;
  const std::size_t* rows;
  T* out;
  std::ptrdiff_t stride;
  To zeros[kStreams] = {};
  bool finite = true;

  DUALFIT_INLINE const S* source(int r, int j) const {
    return static_cast<const S*>(x.columns[j]) +
           static_cast<std::ptrdiff_t>(rows[r]) * x.row_stride;
  }
  DUALFIT_INLINE static Vec<double> read(const S* from) {
    From raw;
    __builtin_memcpy(&raw, from, sizeof raw);
    return widened(raw);
  }
  DUALFIT_INLINE void write(Vec<double> v, int r, int j, int stream) {
    const To narrowed = __builtin_convertvector(v, To);
    __builtin_memcpy(out + r * stride + j, &narrowed, sizeof narrowed);
    zeros[stream] += narrowed * T(0);
  }

  DUALFIT_INLINE void singly(int first, int end) {
    for (int j = 0; j < x.length; ++j) {
      const double center = x.center[j], factor = x.factor[j];
      for (int r = first; r < end; ++r) {
        const auto value = static_cast<T>((static_cast<double>(*source(r, j)) - center) * factor);
        out[r * stride + j] = value, finite &= value * T(0) == T(0);
      }
    }
  }

  template <int N>
  DUALFIT_INLINE void by_rows(int first, int step, bool in_order) {
    const S* from[N];
    DUALFIT_UNROLL for (int s = 0; s < N; ++s) from[s] = source(first + s * step, 0);
    for (int next = 0; next < x.length; next += kDoubles) {
      const int j = smaller(next, x.length - kDoubles);  // the last vector overlaps
      if (in_order && next * sizeof(S) % 64 == 0) {
        DUALFIT_UNROLL for (int s = 0; s < N; ++s) fetch_ahead(from[s] + next, 512);
      }
      const Vec<double> center = load(x.center + j), factor = load(x.factor + j);
      DUALFIT_UNROLL for (int s = 0; s < N; ++s) {
        write((read(from[s] + j) - center) * factor, first + s * step, j, s);
      }
    }
  }

  /// For consecutive rows of contiguous columns, a square at a time.
  DUALFIT_INLINE void by_squares(int count) {
    for (int next = 0; next < x.length; next += kDoubles) {
      const int j = smaller(next, x.length - kDoubles);
      const Vec<double> center = load(x.center + j), factor = load(x.factor + j);
      const S* from[kDoubles];
      DUALFIT_UNROLL for (int c = 0; c < kDoubles; ++c) from[c] = source(0, j + c);
      for (int r = 0; r < count; r += kDoubles) {
        Vec<double> square[kDoubles];
        DUALFIT_UNROLL for (int c = 0; c < kDoubles; ++c) {
          fetch_ahead(from[c] + r, count * sizeof(S));
          square[c] = read(from[c] + r);
        }
        transpose_square<double>(square);
        DUALFIT_UNROLL for (int i = 0; i < kDoubles; ++i) {
          write((square[i] - center) * factor, r + i, j, i % kStreams);
        }
      }
    }
  }

  /// Calls done(Constant<n>, first, step) as sets of rows are completed.
  template <class Done>
  DUALFIT_INLINE bool run(int count, Done done) {
    std::size_t skips = 0;
    for (int r = 0; r < count; ++r) skips |= rows[r] - r - rows[0];
    if (x.packed && x.length >= kDoubles) {
      in_streams(count, [&](auto n, int first, int step) {
        by_rows<n.value>(first, step, skips == 0);
        done(n, first, step);
      });
    } else {
      const bool tiled = x.length >= kDoubles && x.row_stride == 1 && skips == 0;
      const int whole = tiled ? count - count % kDoubles : 0;
      if (whole > 0) by_squares(whole);
      singly(whole, count);
      in_streams(count, done);
    }
    for (const To& zero : zeros) {
      for (int lane = 0; lane < kDoubles; ++lane) finite &= zero[lane] == 0;
    }
    return finite;
  }
};

template <class T, class Done>
DUALFIT_INLINE bool gather_then(const Run& run, const std::size_t* rows, int count, T* out,
                                std::ptrdiff_t stride, Done done) {
  return run.single ? Gather<float, T>{run, rows, out, stride}.run(count, done)
                    : Gather<double, T>{run, rows, out, stride}.run(count, done);
}

template <class T>
bool gather(const Run& run, const std::size_t* rows, int count, T* out, std::ptrdiff_t stride) {
  return gather_then(run, rows, count, out, stride, [](auto, int, int) {});
}

bool gather_and_score(const Run& run, const std::size_t* rows, int count, double* out, int stride,
                      const double* weights, double* scores) {
  return gather_then(run, rows, count, out, stride, [=](auto n, std::ptrdiff_t first, int step) {
    score_dense<n.value>(out + first * stride, stride, step, weights, scores + first);
  });
}

template <class T>
void add_cells(const T* values, std::ptrdiff_t stride, int width, const double* per_step,
               const std::uint64_t* factor, const std::size_t* rows, int count,
               std::uint64_t* keys) {
  constexpr int kRowsAhead = 6, kInLine = 64 / sizeof(T);
  for (int r = 0; r < count; ++r) {
    const T* ahead =
        values + static_cast<std::ptrdiff_t>(rows[smaller(r + kRowsAhead, count - 1)]) * stride;
    for (int j = 0; j < width; j += kInLine) __builtin_prefetch(ahead + j);
    const T* row = values + static_cast<std::ptrdiff_t>(rows[r]) * stride;
    std::uint64_t sum = 0;
    for (int j = 0; j < width; ++j) sum += factor[j] * cell_of(row[j], per_step[j]);
    keys[r] += sum;
  }
}
