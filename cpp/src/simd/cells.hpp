// A number's cell on a grid, the same in every instruction set. Saved sketches rest on it.
#pragma once

#include <cstdint>

namespace dualfit::simd {

constexpr std::uint64_t kMissingCell = 0x6d697373696e6721;

/// `per_step` is a power of 2, so a fused multiply-add rounds no differently. The cell of 0 is 0.
static inline std::uint64_t cell_of(double number, double per_step) {
  // This moves the edges away from round numbers, which the least rounding would carry across.
  constexpr double kOffset = 0.118033988749895;
  // Adding this rounds a number to a whole one, which is then the sum's last bits.
  constexpr double kRounder = 0x1.8p52;
  constexpr std::uint64_t kRounderBits = 0x4338000000000000;
  const double rounded = number * per_step + kOffset + kRounder;
  std::uint64_t bits = 0;
  __builtin_memcpy(&bits, &rounded, sizeof bits);
  return number != number ? kMissingCell : bits - kRounderBits;
}

}  // namespace dualfit::simd
