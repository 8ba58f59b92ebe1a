// Kernels on one panel of landmarks or hidden units.

void add_sparse(const Sparse<double>& rows, const double* points, Panel<double> z) {
  const Sparse<double> x = rows;
  const Band<const double> weights{points, kPanel, 0, 0, 1};
  const Band<double> out{z.data, z.stride, 0, z.count, 1};
  for (int r = 0; r < z.count; ++r) {
    Units<double, 1> sum;
    sum.read({out, r});
    sum.add_entries(x, r, weights);
    sum.write({out, r});
  }
}

template <class T>
void transpose(const T* from, T* to) {
  constexpr int n = kLanes<T>;
  for (int i = 0; i < kPanel; i += n) {
    for (int j = 0; j < kPanel; j += n) {
      Vec<T> rows[n];
      DUALFIT_UNROLL for (int r = 0; r < n; ++r) rows[r] = load(from + (i + r) * kPanel + j);
      transpose_square<T>(rows);
      DUALFIT_UNROLL for (int r = 0; r < n; ++r) store(to + (j + r) * kPanel + i, rows[r]);
    }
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

void widen(Band<const float> from, int columns, double* out, std::ptrdiff_t stride) {
  for (int r = 0; r < from.count; ++r, out += stride) {
    const float* row = from.data + r * from.stride;
    int first = 0;
    for (; first + kPanel <= columns; first += kPanel, row += from.next) {
      for (int j = 0; j < kPanel; ++j) out[first + j] = static_cast<double>(row[j]);
    }
    for (int j = 0; first + j < columns; ++j) out[first + j] = static_cast<double>(row[j]);
  }
}
