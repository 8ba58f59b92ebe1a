// Features that are read off tables, by where a value lies.
#pragma once

#include <algorithm>
#include <vector>

#include "base/memory.hpp"

namespace dualfit::detail {

/// A place between two slots of a table: `share` of the way from `slot` to the next.
template <class T>
struct TablePlace {
  TablePlace(T place, int slots)
      : slot(std::min(static_cast<int>(place), slots - 2)), share(place - static_cast<T>(slot)) {}
  int slot;
  T share;

  double of(const double* table) const {
    return (1 - share) * table[slot] + share * table[slot + 1];
  }
};

/// A number's slots are its knots, its special codes, and "missing" if training saw that. A text's
/// are its categories, and one for the levels that it does not know.
struct Curves {
  std::vector<double> knots;  ///< at least two, rising; none for text
  std::vector<double> codes;
  int count = 1;
  /// `count` features for each slot. If there are none, the one feature is the place itself.
  std::vector<double> values;

  /// A slot, plus the share of the way to the next knot. Beyond the knots it stays at the last.
  double place(double number) const {
    for (std::size_t i = 0; i < codes.size(); ++i) {
      if (number == codes[i]) return static_cast<double>(knots.size() + i);
    }
    number = std::min(std::max(number, knots.front()), knots.back());
    const double* below = knots.data();
    for (std::size_t left = knots.size() - 1; left > 1; left -= left / 2)
      below += (below[left / 2] <= number) * (left / 2);
    return static_cast<double>(below - knots.data()) + (number - below[0]) / (below[1] - below[0]);
  }

  template <class T>
  void write(double place, int slots, T* __restrict out) const {
    if (values.empty()) return void(*out = static_cast<T>(place));
    const TablePlace at(place, slots);
    const double* row = values.data() + at.slot * count;
    for (int j = 0, n = count; j < n; ++j)
      out[j] = static_cast<T>((1 - at.share) * row[j] + at.share * row[n + j]);
  }
};

}  // namespace dualfit::detail
