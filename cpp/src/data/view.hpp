// A view: the row with one column replaced by a value, or moved by a step.
#pragma once

#include <utility>
#include <vector>

#include "data/block.hpp"
#include "data/encoding.hpp"

namespace dualfit::detail {

struct View {
  /// A step `by` other than 0 takes the place of `value`. The encoding must outlive the view.
  View(const Encoding& encoding, const std::string& name, const Value& value, double by = 0);

  /// With a step: becomes the view of a row that holds this number. False if that row stays as it
  /// is, as it does where the number is missing, or a special code.
  bool move_from(double raw);
  /// The rows, exactly as if the column had been changed before encoding. With a step, `raw` has
  /// each row's number.
  template <class T>
  void apply(const simd::Rows<T>& x, const double* raw, Block<T>& out) const;
  /// Writes the non-zero entries of (view of row r) - (row r), and returns their number. It may
  /// write one place past them.
  template <class T>
  int write_change(const simd::Rows<T>& x, int r, std::int32_t* index, T* value) const {
    int found = 0;
    const auto put = [&](int position, T change) {
      index[found] = position, value[found] = change;
      found += change != 0;
    };
    for (const auto& [position, number] : dense)
      put(position, static_cast<T>(number) - x.dense[r * x.stride + position]);
    if (sparse_end == 0) return found;
    // A column sets at most one sparse feature in a view.
    const int wanted = sparse.empty() ? -1 : sparse[0].first;
    T change = sparse.empty() ? 0 : static_cast<T>(sparse[0].second);
    for (int e = x.sparse.start[r]; e < x.sparse.start[r + 1]; ++e) {
      const int position = x.sparse.index[e];
      if (position == wanted) {
        change -= x.sparse.value[e];
      } else if (position >= sparse_begin && position < sparse_end) {
        put(position, -x.sparse.value[e]);
      }
    }
    put(wanted, change);
    return found;
  }
  /// A bound on those entries, over all the rows.
  template <class T>
  std::size_t most_changes(const simd::Rows<T>& x) const {
    return x.count * (dense.size() + 1) + x.sparse.start[x.count] - x.sparse.start[0];
  }

  /// The sum of weight(position) * feature over the column's features.
  template <class Weight>
  double dot(const Weight& weight) const {
    double total = 0;
    for (const auto& [position, number] : dense) total += weight(position) * number;
    for (const auto& [position, number] : sparse) total += weight(position) * number;
    return total;
  }

  /// The column's features by position: all of the dense ones, and the sparse ones that are not 0.
  std::vector<std::pair<int, double>> dense, sparse;
  int sparse_begin = 0, sparse_end = 0;
  int column = -1;  ///< in the encoding; -1 if the model does not use it
  double step = 0;

 private:
  void place_values();
  template <class T>
  void write_row(const simd::Rows<T>& x, int r, Block<T>& out) const;

  const Encoding* encoding_;
  std::vector<double> values_;  // of the column's features
};

}  // namespace dualfit::detail
