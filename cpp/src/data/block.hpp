// A few encoded rows, in the form that the kernels take.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/memory.hpp"
#include "simd/kernels.hpp"

namespace dualfit::detail {

template <class T>
struct Block {
  int count = 0;
  int stride = 0;
  Buffer<T> dense;
  Buffer<std::int32_t> start, index;
  Buffer<T> value;

  simd::Rows<T> rows() const {
    return {count, stride, dense.data(), {start.data(), index.data(), value.data()}};
  }
  T* row(int r) { return dense.data() + static_cast<std::ptrdiff_t>(r) * stride; }

  /// Makes room for the dense parts, and leaves every sparse part empty.
  void reset(int rows, int dense_stride) {
    count = rows;
    stride = dense_stride;
    dense.resize(static_cast<std::size_t>(rows) * stride);
    start.assign(rows + 1, 0);
    index.clear();
    value.clear();
  }

  /// Sparse parts are written in row order: push a row's entries, then close it.
  void push(std::int32_t position, T number) {
    index.push_back(position);
    value.push_back(number);
  }
  void close(int r) { start[r + 1] = count_of(index); }

  /// Writes row r as a copy of row `from` of x.
  template <class U>
  void copy(int r, const simd::Rows<U>& x, int from) {
    const U* source = x.dense + static_cast<std::ptrdiff_t>(from) * stride;
    T* target = row(r);
    for (int f = 0; f < stride; f += simd::kPad) {
      for (int j = f; j < f + simd::kPad; ++j) target[j] = static_cast<T>(source[j]);
    }
    for (int e = x.sparse.start[from]; e < x.sparse.start[from + 1]; ++e) {
      push(x.sparse.index[e], static_cast<T>(x.sparse.value[e]));
    }
    close(r);
  }

  void append(const simd::Rows<T>& x, int from) {
    dense.resize(dense.size() + stride);
    start.push_back(0);
    copy(count++, x, from);
  }

  /// Becomes a - b.
  void subtract(const simd::Rows<T>& a, const simd::Rows<T>& b) {
    reset(a.count, a.stride);
    for (std::size_t i = 0; i < dense.size(); ++i) dense[i] = a.dense[i] - b.dense[i];
    for (int r = 0; r < count; close(r++)) {
      int i = a.sparse.start[r], j = b.sparse.start[r];
      while (i < a.sparse.start[r + 1] || j < b.sparse.start[r + 1]) {
        const std::int32_t left = i < a.sparse.start[r + 1] ? a.sparse.index[i] : INT32_MAX;
        const std::int32_t right = j < b.sparse.start[r + 1] ? b.sparse.index[j] : INT32_MAX;
        const T plus = left <= right ? a.sparse.value[i++] : 0;
        const T minus = right <= left ? b.sparse.value[j++] : 0;
        if (plus != minus) push(std::min(left, right), plus - minus);
      }
    }
  }
};

}  // namespace dualfit::detail
