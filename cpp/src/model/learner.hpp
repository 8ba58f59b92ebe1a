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

/// Places [first, first + count) of a shuffle of the sample.
struct Batch {
  const Shuffle& order;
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
  double body_penalty = 0;  ///< the part of the l2 term that is not on the head
};

class Learner {
 public:
  virtual ~Learner() = default;
  virtual void step(Team& team, const Batch& batch, double rate,
                    const ScoreGradient& score_gradient) = 0;
  virtual Snapshot snapshot() const = 0;
  /// All that steps change, for averaging between processes.
  virtual std::vector<double> parameters() const = 0;
  virtual void set_parameters(const std::vector<double>& values) = 0;
  /// The l2 term.
  virtual double penalty() const = 0;
};

}  // namespace dualfit::detail
