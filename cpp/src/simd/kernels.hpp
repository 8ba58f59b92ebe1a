// The hot loops, as tables of functions: one table for each instruction set.
//
// The kernel sources include this header, so it holds plain declarations only. An inline function
// would be compiled with wide instructions there, and the linker might pick that copy for everyone.
// A row's result never depends on its place in a batch, so predictions repeat bit for bit.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dualfit::simd {

/// Dense rows are padded with zeros to a multiple of this many numbers.
constexpr int kPad = 8;
/// Hidden units and landmarks are stored in panels: all inputs by this many units, so that one
/// panel's weights stay in the cache of the thread that works on it.
constexpr int kPanel = 32;

enum class Activation { relu, sigmoid, tanh };

template <class T>
struct Sparse {
  const std::int32_t* start;  // one more than there are rows
  const std::int32_t* index;
  const T* value;
};

/// Rows whose first `stride` features are dense and whose others are sparse.
template <class T>
struct Rows {
  int count;
  int stride;
  const T* dense;
  Sparse<T> sparse;
};

/// c (m by n) = a (m by k) times b (k by n), or c += that. a may have any strides; n is a whole
/// number of 64-byte lines.
template <class T>
struct Product {
  int m, n, k;
  const T* a;
  std::ptrdiff_t a_row, a_column;
  const T* b;
  std::ptrdiff_t b_row;
  T* c;
  std::ptrdiff_t c_row;
  bool accumulate;
};

/// Adjacent columns of the caller's array, and the scaling to apply to them.
struct Run {
  const void* data;
  bool single;
  std::ptrdiff_t row_stride;
  int length;
  const double* center;
  const double* factor;
};

template <class T>
struct Adam {
  T rate;  // with the bias correction in it
  T decay1, decay2;
  T l2;
};

/// `count` rows of one panel's units.
template <class T>
struct Panel {
  T* data;
  std::ptrdiff_t stride;
  int count;
};

template <class T>
struct RealKernels {
  void (*multiply)(const Product<T>&);
  /// out[r] = (source[rows[r]] - center) * factor. Returns whether all of it is finite.
  bool (*gather)(const Run&, const std::size_t* rows, int count, T* out, std::ptrdiff_t stride);
  /// z[r] = base + sparse row r times weights. The base is z[r], or else z[parent[r]], where a
  /// parent is negative: it counts back to a row before the panel's first.
  void (*add_sparse)(const Sparse<T>&, const std::int32_t* parent, const T* weights, Panel<T> z);
  /// The adjoint of add_sparse: adds to the weights' gradient, and to the parents' deltas.
  void (*scatter_sparse)(const Sparse<T>&, const std::int32_t* parent, Panel<T> delta, T* gradient);
  /// Activates in place. Each of the `outputs` rows of `head` then gives a partial score a row.
  void (*activate)(Activation, Panel<T> z, const T* head, int outputs, T* scores);
  /// delta = (slopes times head) * activation'; head_gradient += slopes times activations.
  void (*head_backward)(Activation, Panel<T> active, const T* head, int outputs, const T* slopes,
                        T* head_gradient, Panel<T> delta);
  /// delta *= activation', which is read off the activations.
  void (*chain)(Activation, Panel<T> active, Panel<T> delta);
  /// One step on a whole number of 64-byte lines. It leaves the gradient zero.
  void (*adam)(const Adam<T>&, std::size_t count, T* gradient, T* weights, T* first, T* second);
};

struct Kernels {
  const char* name;
  RealKernels<float> single;
  RealKernels<double> dual;

  /// out[r] = row r times weights.
  void (*score)(const Rows<double>&, const double* weights, double* out);
  /// For each i: sums[slot[i] * stride ...] += factor[i] * row[i]. Null `row` counts from 0, and
  /// null `slot` is always 0.
  void (*scatter)(const Rows<double>&, int count, const std::int32_t* row, const std::int32_t* slot,
                  const double* factor, double* sums, std::ptrdiff_t stride);
  /// out = the dense part of each row times its weight.
  void (*scale_rows)(const Rows<double>&, const double* weight, double* out);
  /// Adds the products of pairs with a sparse feature, weighted, to a lower triangle.
  void (*sparse_gram)(const Rows<double>&, const double* weight, double* out,
                      std::ptrdiff_t stride);
  /// out[r] += the L1 distances from row r to a panel of points, less the points' sparse L1 norm.
  void (*manhattan)(const Rows<double>&, int dense, const double* points, Panel<double> out);
  /// For each column of x: adds weight * (x - shift), its square, and the counts of entries that
  /// are not 0 and that are neither 0 nor 1, to four arrays of `width` in `sums`.
  void (*moments)(const double* x, int count, int width, const double* weight, const double* shift,
                  double* sums);
  /// out = exp(min(factor * (x + shift), 0)).
  void (*decay)(const double* x, std::size_t count, double shift, double factor, double* out);
  /// With s = factor * x: sigmoid(s), sigmoid(-s) and, unless null, log(1 + exp(-|s|)).
  void (*logistic)(const double* x, std::size_t count, double factor, double* p, double* q,
                   double* tail);
  void (*widen)(Panel<float> from, int columns, double* out, std::ptrdiff_t stride);
};

}  // namespace dualfit::simd
