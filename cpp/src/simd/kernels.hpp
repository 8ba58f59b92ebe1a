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

/// Columns of the caller's, of one type and stride, and the scaling to apply to them.
struct Run {
  const void* const* columns;
  bool packed;  ///< whether each row's numbers are adjacent, as in a C array and unlike in a frame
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

/// The same for several adjacent panels, `next` apart. Finding a sparse entry or a zero then pays
/// for itself over all of them.
template <class T>
struct Band {
  T* data;
  std::ptrdiff_t stride, next;
  int count, panels;
};

/// What feeds a first layer. The instances of a band are the rows, and then their branches: rows
/// that differ from one of them in a few features, and so share most of its sum.
template <class T>
struct LayerInput {
  Rows<T> rows;
  int dense;  ///< how many dense features to add; if none, the band holds their product already
  Sparse<T> changes;                ///< of each branch
  const std::int32_t* parent;       ///< of each branch
  const std::int32_t* branch_from;  ///< the first branch of each row, and one more
};

/// A band's share of the output layer.
template <class T>
struct Head {
  const T* weights;  ///< panel by panel, a row for each output
  int outputs;       ///< 0 for a layer that is not the last
};

template <class T>
struct RealKernels {
  /// The most panels in a band: a row of it lives in registers.
  int widest;

  void (*multiply)(const Product<T>&);
  /// c += a times b, skipping a's zeros, with the bits that `multiply` gives. One of a's strides
  /// is 1, and along it a can be read to the end of a panel.
  void (*multiply_nonzeros)(const T* a, std::ptrdiff_t a_row, std::ptrdiff_t a_column,
                            Band<const T> b, Band<T> c);
  /// out = the dense part of each row times its weight, or as it is if `weight` is null.
  void (*scale_rows)(const Rows<double>&, const double* weight, T* out, std::ptrdiff_t stride);
  /// Of a square of kPanel rows of a panel.
  void (*transpose)(const T* from, T* to);
  /// out[r] = (source[rows[r]] - center) * factor. Returns whether all of it is finite.
  bool (*gather)(const Run&, const std::size_t* rows, int count, T* out, std::ptrdiff_t stride);
  /// For each row of a row-major matrix: keys[r] += the sum of factor * cell_of(number, per_step).
  void (*add_cells)(const T* values, std::ptrdiff_t stride, int width, const double* per_step,
                    const std::uint64_t* factor, const std::size_t* rows, int count,
                    std::uint64_t* keys);
  /// Adds the feed, unless null, times the weights to z, and activates it. Each panel then writes
  /// its share of the scores, `share` apart, as a run of instances for each output.
  void (*forward)(Activation, const LayerInput<T>*, Band<const T> weights, Band<T> z, Head<T>,
                  T* scores, std::ptrdiff_t share);
  /// delta = activation' * (slopes times head, or with no head delta), and head_gradient += slopes
  /// times activations. With a feed, each row's delta gains its branches', and the gradient gains
  /// the terms of the sparse features and of the changes. With one output, `delta` may be `active`.
  void (*backward)(Activation, const LayerInput<T>*, Band<T> active, Head<T>, const T* slopes,
                   T* head_gradient, Band<T> delta, Band<T> gradient);
  /// One step on a whole number of 64-byte lines. It leaves the gradient zero.
  void (*adam)(const Adam<T>&, std::size_t count, T* gradient, T* weights, T* first, T* second);
};

struct Kernels {
  const char* name;
  RealKernels<float> single;
  RealKernels<double> dual;

  /// out[r] = row r times weights.
  void (*score)(const Rows<double>&, const double* weights, double* out);
  /// `gather` and then `score`, for a run that starts dense rows and completes them. The
  /// arithmetic hides behind the wait for memory.
  bool (*gather_and_score)(const Run&, const std::size_t* rows, int count, double* out, int stride,
                           const double* weights, double* scores);
  /// For each i: sums[slot[i] * stride ...] += factor[i] * row[i]. Null `row` counts from 0. Null
  /// `slot` is always 0, which is faster: the sums stay in registers.
  void (*scatter)(const Rows<double>&, int count, const std::int32_t* row, const std::int32_t* slot,
                  const double* factor, double* sums, std::ptrdiff_t stride);
  /// Adds the products of pairs with a sparse feature, weighted, to a lower triangle.
  void (*sparse_gram)(const Rows<double>&, const double* weight, double* out,
                      std::ptrdiff_t stride);
  /// z[r] += the sparse part of row r times a panel of points.
  void (*add_sparse)(const Sparse<double>&, const double* points, Panel<double> z);
  /// out[r] += the L1 distances from row r to a panel of points, less the points' sparse L1 norm.
  void (*manhattan)(const Rows<double>&, int dense, const double* points, Panel<double> out);
  /// For each column of x: adds weight * (x - shift), its square, and the counts of entries that
  /// are not 0 and that are neither 0 nor 1, to four arrays of `width` in `sums`.
  void (*moments)(const double* x, int count, int width, const double* weight, const double* shift,
                  double* sums);
  /// out = exp(min(factor * (x + shift), most)), where `most` is at most 700.
  void (*exponential)(const double* x, std::size_t count, double shift, double factor, double most,
                      double* out);
  /// With s = factor * x: sigmoid(s), sigmoid(-s) and, unless null, log(1 + exp(-|s|)).
  void (*logistic)(const double* x, std::size_t count, double factor, double* p, double* q,
                   double* tail);
  void (*widen)(Band<const float> from, int columns, double* out, std::ptrdiff_t stride);
};

}  // namespace dualfit::simd
