// The levels of a text column: which ones training keeps, and which of them a later value is.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "data/encoding.hpp"

namespace dualfit::detail {

/// Fills in a text column's levels and shares, and returns how many different values it has.
std::size_t learn_levels(Team& team, const Sample& sample, const Column& source,
                         const EncodingRules& rules, ColumnTransform& column);

/// Gives each value its category. It is for one thread, and the column must outlive it.
class LevelIndex {
 public:
  /// What a value is if it has no category.
  enum { kUnseen = -1, kRefused = -2, kAmbiguous = -3 };

  explicit LevelIndex(const ColumnTransform& column);

  /// The level with this spelling; or else the only one that folds alike, or that is this number.
  int find(std::string_view text);
  /// The level that spells this number. It needs `prepare`.
  int find(double number) const;
  int missing() const;
  /// Does now what the first inexact search would do, so that no later search allocates.
  void prepare();

 private:
  int or_pooled(int stranger) const;

  const ColumnTransform* column_;
  std::unordered_map<std::string_view, int> exact_;
  std::unordered_map<std::string, int> by_key_;
  std::unordered_map<double, int> by_number_;
  std::string key_;
  std::size_t longest_ = 0;  // 0 until it is prepared
};

/// For a value, as a message would show it, that is kRefused or kAmbiguous.
[[noreturn]] void refuse_level(const ColumnTransform& column, const std::string& value,
                               int stranger, std::size_t row);

}  // namespace dualfit::detail
