// A counterfactual view: the row with one column replaced.
#pragma once

#include <utility>
#include <vector>

#include "data/block.hpp"
#include "data/encoding.hpp"

namespace dualfit::detail {

struct View {
  View(const Encoding& encoding, const std::string& column, const Value& value);

  /// The rows, exactly as if the column had been replaced before encoding.
  template <class T>
  void apply(const simd::Rows<T>& x, Block<T>& out) const;
  /// Pushes the non-zero entries of (view of row r) - (row r).
  template <class T>
  void push_change(const simd::Rows<T>& x, int r, Block<T>& out) const;

  /// The column's features by position: all of the dense ones, and the sparse ones that are not 0.
  std::vector<std::pair<int, double>> dense, sparse;
  int sparse_begin = 0, sparse_end = 0;
};

}  // namespace dualfit::detail
