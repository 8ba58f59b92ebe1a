// Randomness as a pure function of a seed and a counter, so that no thread's timing can change it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dualfit::detail {

/// The SplitMix64 output for this counter.
inline std::uint64_t mix(std::uint64_t seed, std::uint64_t counter) {
  std::uint64_t z = seed + (counter + 1) * 0x9e3779b97f4a7c15ULL;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
  return z ^ (z >> 31);
}

/// Uniform on [0, 1).
inline double uniform(std::uint64_t seed, std::uint64_t counter) {
  return static_cast<double>(mix(seed, counter) >> 11) * 0x1p-53;
}

/// Each use of a seed draws from a stream of its own.
enum class Stream : std::uint64_t { weights, landmarks, batches, probes, holdout, folds };

inline std::uint64_t stream(std::uint64_t seed, Stream use) {
  return mix(mix(seed, 0), static_cast<std::uint64_t>(use));
}

/// A shuffle of 0..size-1 that needs no table: a Feistel network, walked until it lands in range.
class Shuffle {
 public:
  Shuffle(std::uint64_t size, std::uint64_t seed) : size_(size), seed_(seed) {
    int bits = 2;
    while (bits < 64 && (std::uint64_t{1} << bits) < size) ++bits;
    low_bits_ = bits / 2;
    high_bits_ = bits - low_bits_;
    for (int round = 0; round < kRounds; ++round) keys_[round] = mix(seed, round);
  }

  std::uint64_t size() const { return size_; }
  std::uint64_t seed() const { return seed_; }

  std::uint64_t operator()(std::uint64_t i) const {
    do i = step(i);
    while (i >= size_);
    return i;
  }

  /// The same for places [first, first + count), with no branch on where each one lands.
  void list(std::uint64_t first, int count, std::size_t* out) const {
    constexpr int kGroup = 64;
    for (int done = 0; done < count; done += kGroup) {
      int walking[kGroup], left = count - done < kGroup ? count - done : kGroup;
      for (int i = 0; i < left; ++i) walking[i] = done + i, out[done + i] = first + done + i;
      while (left > 0) {
        int still = 0;
        for (int i = 0; i < left; ++i) {
          const int place = walking[still] = walking[i];
          still += (out[place] = step(out[place])) >= size_;
        }
        left = still;
      }
    }
  }

 private:
  static constexpr int kRounds = 4;

  std::uint64_t step(std::uint64_t i) const {
    std::uint64_t high = i >> low_bits_, low = i ^ (high << low_bits_);
    for (int round = 0; round < kRounds; round += 2) {
      high ^= scramble(low, keys_[round]) >> (64 - high_bits_);
      low ^= scramble(high, keys_[round + 1]) >> (64 - low_bits_);
    }
    return (high << low_bits_) | low;
  }

  static std::uint64_t scramble(std::uint64_t x, std::uint64_t key) {
    x = (x + key) * 0xbf58476d1ce4e5b9ULL;
    return (x ^ (x >> 29)) * 0x94d049bb133111ebULL;
  }

  std::uint64_t size_, seed_;
  int low_bits_, high_bits_;
  std::uint64_t keys_[kRounds];
};

}  // namespace dualfit::detail
