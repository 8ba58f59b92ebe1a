// What the stochastic loop needs of a model: a step on a batch, given the losses' slopes.
#pragma once

#include <cmath>
#include <functional>
#include <memory>

#include "base/random.hpp"
#include "model/features.hpp"

namespace dualfit::detail {

/// A batch is cut into chunks of this many rows, whatever the number of threads.
constexpr int kChunkRows = 64;

/// Some of a sample's rows. One row in each stretch of `every`, chosen by chance, is for
/// validation.
struct Subset {
  std::size_t every = 0;  ///< 0: all the rows, with none for validation
  bool validation = false;

  std::size_t count(std::size_t rows) const {
    return every == 0 ? rows : validation ? rows / every : rows - rows / every;
  }
  /// The position of its i-th row, in a sample of so many.
  std::size_t position(std::size_t i, std::size_t rows) const {
    const std::size_t stretch = validation ? i : i / (every - 1);
    if (stretch >= rows / every) return i + rows / every;
    const std::size_t held = mix(0, stretch) % every, own = i - stretch * (every - 1);
    return stretch * every + (validation ? held : own + (own >= held));
  }
};

/// A shuffle of a subset.
class RowOrder {
 public:
  RowOrder(std::size_t rows, std::uint64_t seed, Subset subset = {})
      : rows_(rows),
        subset_(subset),
        shuffle_(subset.count(rows), seed + subset.every + subset.validation) {}

  std::size_t size() const { return shuffle_.size(); }
  /// Two orders with one key are the same.
  std::uint64_t key() const { return shuffle_.seed(); }
  void list(std::size_t first, int count, std::size_t* out) const {
    shuffle_.list(first, count, out);
    for (int i = 0; subset_.every > 0 && i < count; ++i) out[i] = subset_.position(out[i], rows_);
  }

 private:
  std::size_t rows_;
  Subset subset_;
  Shuffle shuffle_;
};

/// Places [first, first + count) of an order.
struct Batch {
  const RowOrder& order;
  std::size_t first;
  int count;

  int chunks() const { return divide_up(count, kChunkRows); }
  /// Writes chunk c's positions to `list`.
  RowList chunk(int c, std::size_t* list) const {
    const int rows = std::min(kChunkRows, count - c * kChunkRows);
    order.list(first + c * kChunkRows, rows, list);
    return {0, rows, list};
  }
};

/// Turns one chunk's scores into the slopes of the batch's loss in them. Both are runs of one
/// number a row: for the row as it is and then for each view, one run for each output.
using ScoreGradient =
    std::function<void(int chunk, int worker, RowList rows, const double* scores, double* slopes)>;

/// Adam's settings for a step, counted from 1.
template <class T>
simd::Adam<T> adam_step(double rate, double step, double l2) {
  constexpr double kFirst = 0.9, kSecond = 0.999;
  const double correction = std::sqrt(1 - std::pow(kSecond, step)) / (1 - std::pow(kFirst, step));
  return {static_cast<T>(rate * correction), T(kFirst), T(kSecond), static_cast<T>(l2)};
}

/// A model as features and a head on them.
struct Snapshot {
  std::shared_ptr<const Features> features;
  std::vector<double> theta;
  double body_penalty = 0;           ///< the part of the l2 term that is not on the head
  std::vector<double> offsets = {};  ///< as in Plan
};

class Learner {
 public:
  virtual ~Learner() = default;
  virtual void step(Team& team, const Batch& batch, double rate,
                    const ScoreGradient& score_gradient) = 0;
  /// Whether it fits its rows so readily that validation rows should say when to stop. A step at a
  /// rate of 0 then changes nothing.
  virtual bool overfits() const = 0;
  virtual Snapshot snapshot() const = 0;
  /// All that steps change, for averaging between processes.
  virtual std::vector<double> parameters() const = 0;
  virtual void set_parameters(const std::vector<double>& values) = 0;
  /// The l2 term.
  virtual double penalty() const = 0;
};

}  // namespace dualfit::detail
