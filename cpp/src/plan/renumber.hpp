// Gives the distinct keys of many rows small numbers, in parallel.
#pragma once

#include <unordered_map>

#include "base/ranges.hpp"

namespace dualfit::detail {

/// Sets codes[i] to the number of key_of(i), where `number` takes the distinct keys, sorted, and
/// returns a number for each. key_of(i) may read codes[i].
template <class Key, class Number>
void renumber(Team& team, Buffer<int>& codes, const Key& key_of, const Number& number) {
  // Each range first numbers the keys that it meets, for itself.
  std::vector<std::vector<std::uint64_t>> met(divide_up(codes.size(), kRangeRows));
  each_range(team, codes.size(), [&](std::size_t first, std::size_t end) {
    std::vector<std::uint64_t> keys;
    std::unordered_map<std::uint64_t, int> known;
    struct {
      std::uint64_t key = 0;
      int code = -1;
    } recent[1024];                 // several times as fast as the map
    const Key own_key_of = key_of;  // a copy's captures can stay in registers
    int* const own = codes.data();
    for (std::size_t i = first; i < end; ++i) {
      const std::uint64_t key = own_key_of(i);
      auto& slot = recent[(key ^ (key >> 32)) * 0x9e3779b97f4a7c15ULL >> 54];
      if (slot.code < 0 || slot.key != key) {
        slot.key = key;
        slot.code = known.try_emplace(slot.key, count_of(keys)).first->second;
        if (slot.code == count_of(keys)) keys.push_back(slot.key);
      }
      own[i] = slot.code;
    }
    met[first / kRangeRows] = std::move(keys);
  });
  std::vector<std::uint64_t> all;
  for (const auto& keys : met) all.insert(all.end(), keys.begin(), keys.end());
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());
  const std::vector<int> numbers = number(all);
  each_range(team, codes.size(), [&](std::size_t first, std::size_t end) {
    std::vector<int> shared;
    for (std::uint64_t key : met[first / kRangeRows]) {
      shared.push_back(numbers[std::lower_bound(all.begin(), all.end(), key) - all.begin()]);
    }
    for (std::size_t i = first; i < end; ++i) codes[i] = shared[codes[i]];
  });
}

}  // namespace dualfit::detail
