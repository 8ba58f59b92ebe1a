// Per-row losses of a model's scores, a block at a time. A loss knows nothing of models or solvers.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "base/memory.hpp"
#include "dualfit/measure.hpp"

namespace dualfit::detail {

enum class Order { value, slope, curvature };

/// How a loss that is not smooth is made so.
struct Smoothing {
  /// |u| is rounded off over about this width, in units of u's natural scale.
  double kink = 1e-2;
  /// The kink in force at the start of the step.
  double previous_kink = 1e-2;
  /// A decision becomes the softmax of scores / width.
  double width = 0.5;
  /// Replace each kink by a line that never exceeds it, for a proof.
  bool minorant = false;
};

/// Arrays over outputs are `outputs` runs of `count` numbers.
struct LossInput {
  int count = 0;
  int outputs = 1;
  const double* scores = nullptr;
  const double* other = nullptr;  ///< the scores of a counterfactual's second view
  /// Optional: scores = start + change. Kinks take their curvature from the step just made.
  const double* start = nullptr;
  const double* change = nullptr;
  const double *other_start = nullptr, *other_change = nullptr;
  const double* targets = nullptr;
  double auxiliary = 0, auxiliary_change = 0;  ///< of a tail, at the start and in the step
  Smoothing smoothing;
  Order order = Order::value;
  bool outputs_apart = false;  ///< the curvature is wanted only of each output with itself

  /// The runs of the curvature, and the two outputs of each.
  int pairs() const { return outputs_apart ? outputs : outputs * outputs; }
  int first_of(int pair) const { return outputs_apart ? pair : pair / outputs; }
  int second_of(int pair) const { return pair % outputs; }
  int own_pair(int output) const { return outputs_apart ? output : output * (outputs + 1); }
};

struct LossOutput {
  Buffer<double> value;  ///< of the smooth stand-in
  Buffer<double> exact;  ///< the true loss; empty where that is `value`
  Buffer<double> slope, other_slope;
  /// A run for each pair of outputs. For two views it acts on their difference; with several
  /// outputs it is kept positive semi-definite.
  Buffer<double> curvature;
  /// Derivatives of a tail in its auxiliary: first, second, and mixed with each score.
  Buffer<double> auxiliary_slope, auxiliary_curvature, auxiliary_mixed;
  Buffer<double> scratch[6];
  Buffer<double> moved;  ///< targets or scores, brought to one origin
  Buffer<double> means;  ///< under the log link

  const double* true_values() const { return exact.empty() ? value.data() : exact.data(); }
};

struct Loss;

/// The number that a measure takes, such as Huber's delta.
struct Argument {
  const char* name = nullptr;  ///< null if it takes none
  const char* rule = nullptr;  ///< completes "huber needs ..."
  bool (*valid)(double) = nullptr;
};

/// One row of the catalogue, which stands in the same file as its function.
struct LossType {
  enum Trait : unsigned {
    classifier = 1 << 0,
    regressor = 1 << 1,
    convex = 1 << 2,
    affine = 1 << 3,
    rate = 1 << 4,        ///< a mean of an indicator of the decision
    kinked = 1 << 5,      ///< its curvature jumps, so it is solved by continuation
    labeled = 1 << 6,     ///< it reads the true label
    of_class = 1 << 7,    ///< it concerns one class
    two_views = 1 << 8,   ///< a counterfactual, or a sensitivity
    reference = 1 << 9,   ///< its targets are a column
    positives = 1 << 10,  ///< only rows of its class count
    negatives = 1 << 11,  ///< only rows of other classes count
    binary = 1 << 12,
    deviance = 1 << 24,  ///< of Tweedie's family; its parameter is the power
    constant = 1 << 25,  ///< it does not depend on the scores
    internal = 1 << 13,  ///< users cannot name it
    /// Never negative, and it rises as a prediction moves from the target, or a wrong class gains.
    /// Certificates take its range from this; without it, or `bounded`, it is never certified.
    grows = 1 << 14,
    bounded = 1 << 15,     ///< from 0 to 1, or to 2 with several outputs
    residual = 1 << 16,    ///< it depends only on the target less the score
    never_zero = 1 << 17,  ///< it nears 0 only as scores grow without end
    stepped = 1 << 26,  ///< its views are the row, and the row with a column moved by the parameter
  };

  const char* name;
  unsigned traits;
  void (*evaluate)(const Loss&, const LossInput&, LossOutput&);
  int power = 0;  ///< a regressor's loss is in units of the target to this power
  Argument parameter = {};

  bool is(unsigned trait) const { return (traits & trait) != 0; }
};

const std::vector<LossType>& loss_catalogue();
/// The entry of this name that suits `domain` (classifier, regressor or both), or null.
const LossType* find_loss(const std::string& name, unsigned domain);

/// Of the first deviance in the measure: a target's variance grows as its mean to this power.
std::optional<double> power_of(const std::optional<Measure>& measure);

struct Loss {
  const LossType* type = nullptr;
  double parameter = 0;
  int of = -1;
  int view = 0, other_view = 0;  ///< 0 is the row as it is
  int reference = -1;
  int auxiliary = -1;     ///< makes it the tail max(loss - auxiliary, 0)
  int sharing = -1;       ///< in the partition: the shares that its rows have of their units
  double spread = 1;      ///< the natural scale of a score
  double unit = 1;        ///< the natural scale of the loss
  double origin = 0;      ///< scores are given less this; an affine loss's values then are too
  double typical = 1;     ///< the mean target
  bool log_link = false;  ///< scores are the logarithms of predictions
  std::shared_ptr<const CustomLoss> custom;
  /// Added to each output's scores, which turns those that decide into logits. Empty for none.
  std::vector<double> offsets = {};

  /// Makes it a rate: whether the loss is above this.
  std::optional<double> past = std::nullopt;
  /// Stochastic steps hold each row's loss to this, with a multiplier for each row.
  std::optional<double> cap = std::nullopt;

  bool is(unsigned trait) const { return type->is(trait) || (past && (trait & LossType::rate)); }
  bool convex() const;
  bool affine() const { return !past && auxiliary < 0 && !log_link && is(LossType::affine); }
  bool kinked() const { return !past && (auxiliary >= 0 || is(LossType::kinked)); }
  /// The natural scale of a row's distance from this limit.
  double scale_at(double limit) const {
    return limit != 0 ? std::min(std::abs(limit), unit) : unit;
  }

  void evaluate(const LossInput& in, LossOutput& out) const;
};

/// Compares a custom loss's gradient with finite differences at these rows, and its values with
/// what it declares.
void check_custom(const Loss& loss, const LossInput& in);

}  // namespace dualfit::detail
