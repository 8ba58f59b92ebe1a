// The one way in which solvers reach rows: they send parameters, and get sums back. Anything that
// can add up such sums, in one process or many, can stand behind it.
#pragma once

#include <memory>
#include <vector>

#include "base/team.hpp"
#include "loss/loss.hpp"
#include "model/learner.hpp"

namespace dualfit::detail {

/// A point is the head of each output, `width` apart, then the auxiliaries, padded to `size`.
struct Shape {
  int outputs = 1;
  int width = 0;
  int auxiliaries = 0;

  int weights() const { return outputs * width; }
  int size() const { return weights() + round_up(auxiliaries, simd::kPad); }
};

/// Adjacent weights of which a row has about one, as the levels of a text column. Their own block
/// of a Hessian is diagonal, so it is stored as the others' lower triangle, then a row of those
/// others for each level, and then that diagonal.
struct Levels {
  int first = 0, count = 0;  ///< a multiple of kPad

  bool has(int weight) const { return weight >= first && weight < first + count; }
  /// A weight's row, in a Hessian of this size.
  int place(int weight, int size) const {
    return weight < first ? weight : has(weight) ? size - count + weight - first : weight - count;
  }
  std::size_t entries(std::size_t size) const { return size * (size - count) + count; }
};

/// Where each mean's gradient is stored. If the mean's rows touch one level at most, all the levels
/// shrink to kPad numbers, of which that one's is the first.
struct NarrowLayout {
  static constexpr int kWide = -1;

  Levels levels;
  std::vector<int> level;            ///< of each mean, counted from the first; or kWide
  std::vector<std::int32_t> starts;  ///< of each mean and the end, in units of kPad

  std::size_t start(int mean) const { return static_cast<std::size_t>(starts[mean]) * simd::kPad; }
  /// Of a weight, in a narrow gradient.
  int place(int weight) const {
    return weight < levels.first ? weight
           : levels.has(weight)  ? levels.first
                                 : weight - levels.count + simd::kPad;
  }
};

struct Request {
  const double* point = nullptr;
  /// Optional: evaluate at point + step, and let kinks see the step.
  const double* step = nullptr;
  Smoothing smoothing;
  Order order = Order::value;
  /// Above 1: estimate the sums from one in this many rows, evenly spread.
  std::size_t every = 1;
  bool by_levels = false;  ///< whether a Jacobian keeps `levels` apart too

  // For the curvature, which is that of one weighted sum of the means' sums.
  const double* weights = nullptr;
  bool diagonal = false;
  /// Only each output's own square, one after another, and then zeros for the auxiliaries.
  bool by_output = false;
  bool rough = false;  ///< whether a float's precision will do
  Levels levels;       ///< only with one output; gradients may then take a NarrowLayout
  double share = 1;    ///< of the rows to draw it from, each in proportion to its own curvature
  std::uint64_t seed = 0;

  /// Whether no product of two different outputs is needed.
  bool outputs_apart() const { return diagonal || by_output; }
  std::size_t curvature_size(const Shape& shape) const {
    const std::size_t size = shape.size();
    return diagonal ? size : by_output ? size * shape.width : levels.entries(size);
  }
};

/// Sums over rows, each times its weight.
struct Sums {
  std::vector<double> exact;   ///< of each mean's loss
  std::vector<double> smooth;  ///< of its smooth stand-in
  Buffer<double> gradients;    ///< of `smooth`: one point's size for each mean
  /// The lower triangle, or the diagonal alone. Rows that curve downwards are left out.
  Buffer<double> curvature;
  /// Of a smooth convex plan, with gradients. Rounding moved each sum by at most `roundoff` times
  /// the sum of its terms' sizes, and in a mean's gradient that is at most the square root of its
  /// `steepness` times the feature's mean square.
  double roundoff = 0;
  std::vector<double> steepness = {};
  std::shared_ptr<const NarrowLayout> narrow = nullptr;  ///< of `gradients`, if they have one
};

/// Asks for a line below each row's loss, that touches it near point + the sum of `steps`.
struct TangentRequest {
  const double* point;
  /// Each is turned into scores by itself, so that a small one is not lost in a large one.
  const std::vector<std::vector<double>>& steps;
  Smoothing smoothing;
  const double* weights;  ///< on each mean's sum
  const double* sizes;    ///< the sum of the sizes of the parts of each weight
};

/// constant + slope . x, summed without loss. It lies below the weighted sum of the means' sums.
struct Tangent {
  double constant = 0;
  std::vector<double> slope;
  /// For each slope, about how far it would move if each cell of its column moved by its own size.
  std::vector<double> leverage;
};

/// Steps on consecutive batches of an epoch, against fixed multipliers.
struct Round {
  const double* weights = nullptr;  ///< on each mean's sum
  const double* auxiliaries = nullptr;
  Smoothing smoothing;
  std::uint64_t seed = 0;   ///< of the epoch's order
  std::size_t batches = 1;  ///< in the epoch
  std::size_t first = 0, end = 0;
  double first_rate = 0, end_rate = 0;
  Subset rows = {};
  /// If given, it receives the mean of the parameters over the round.
  std::vector<double>* average = nullptr;
};

/// What the batches of a round saw of a mean, just before each step.
struct BatchSums {
  double weight = 0, exact = 0, smooth = 0;
  double squared_slope = 0;
  double auxiliary_slope = 0;
  double largest = -kInfinity;  ///< of a loss with a cap

  void operator+=(const BatchSums& other) {
    weight += other.weight, exact += other.exact, smooth += other.smooth;
    squared_slope += other.squared_slope, auxiliary_slope += other.auxiliary_slope;
    largest = std::max(largest, other.largest);
  }
};

/// What a pass costs a row, in rough processor cycles.
struct Costs {
  double gradient = 0, curvature = 0;
  bool dense = false;  ///< whether a sample of rows is sure to touch every feature
  bool cells = false;  ///< whether the features are made of cells, some of which few rows have
  Levels levels = {};  ///< the most that there are together
};

class Evaluator {
 public:
  virtual ~Evaluator() = default;

  virtual std::size_t count() const = 0;
  virtual Shape shape() const = 0;
  virtual Costs costs() const = 0;

  virtual Sums sums(const Request& request) = 0;
  virtual Tangent tangent(const TangentRequest& request) = 0;
  /// The value of a mean's loss (before any tail is taken) that the worst `share` of it reaches.
  virtual double quantile(const double* point, int mean, double share) = 0;
  virtual std::vector<BatchSums> train(Learner& learner, const Round& round) = 0;
};

}  // namespace dualfit::detail
