// Keys by which equal rows, or the rows of one unit, are found. They are read from the raw columns,
// and depend neither on how a table is stored nor on how it is split between processes.
#pragma once

#include <cstdint>
#include <vector>

#include "base/team.hpp"
#include "data/sample.hpp"

namespace dualfit::detail {

using Key = std::uint64_t;

struct KeyColumn {
  std::size_t index;  ///< in the table
  std::size_t slot;   ///< tells it from the key's other columns, in whatever table
  double step = 0;    ///< numbers are rounded to a grid this wide, a power of 2; 0 for none
};

/// One for each of the first `count` positions. A key is a sum of one term for each column, so keys
/// of different columns add up. Saved sketches rest on these terms, which must never change.
Buffer<Key> row_keys(Team& team, const Sample& sample, const std::vector<KeyColumn>& columns,
                     std::size_t count);

/// The term of a number, before its column's factor. That of 0 is 0, so sparse rows may skip it.
Key number_key(double number, double step = 0);
/// A level that spells a number is that number, since it may arrive as either.
Key level_key(const std::string& level);

/// Numbers distinct keys from 0, in the order in which they come.
class KeyIndex {
 public:
  /// It has room for `most` keys.
  explicit KeyIndex(std::size_t most);

  int add(Key key) {
    int& number = slots_[slot_of(key)];
    if (number < 0) number = count_of(keys_), keys_.push_back(key);
    return number;
  }
  /// -1 for a key that was never added.
  int find(Key key) const { return slots_[slot_of(key)]; }
  const std::vector<Key>& keys() const { return keys_; }

 private:
  std::size_t slot_of(Key key) const {
    std::size_t slot = (key ^ key >> 32) * 0x9e3779b97f4a7c15ULL >> shift_;
    while (slots_[slot] >= 0 && keys_[slots_[slot]] != key) slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  int shift_;
  std::vector<int> slots_;
  std::vector<Key> keys_;
};

}  // namespace dualfit::detail
