// All that a kind of model must supply. Nothing outside its folder knows which kind it has.
#pragma once

#include <memory>

#include "model/feature_rows.hpp"
#include "model/learner.hpp"

namespace dualfit::detail {

/// A network trains on outputs of order 1; its scores are center + scale * output.
struct OutputScale {
  double center = 0, scale = 1;
};

/// The encoded rows that a model is trained on. What it refers to outlives the training.
struct TrainingSet {
  const Design& design;
  const std::vector<View>& views;
  const Specification& specification;
  OutputScale output;                   ///< of the target; 0 and 1 for classes
  double unit;                          ///< the natural scale of the objective
  std::vector<double> constant_scores;  ///< the best constant prediction, for each output
  double noise = 1;                     ///< a deviance's dispersion, in its natural scale

  int outputs() const { return count_of(constant_scores); }
  bool regression() const { return specification.task.classes.empty(); }
  /// The l2 of a fixed prior on the weights, which fades as 1 / rows.
  double l2_of_prior(double precision) const;
};

/// A parameter's place among those that a model stores, and the weight of the l2 term on it.
struct Parameter {
  std::size_t place;
  double l2;
};

/// Adds the gradient of a batch's loss at stored parameters.
using BatchGradient = std::function<void(Team&, const double* point, const Batch&,
                                         const ScoreGradient&, double* sum)>;

/// A model on its training rows, before any solver has run.
class Trainable {
 public:
  virtual ~Trainable() = default;

  /// Null if the features are learnt with the head, which makes no problem convex.
  virtual const FeatureRows* fixed() const = 0;
  /// Multiply-adds for a row in a pass, roughly.
  virtual double row_cost() const = 0;
  /// The weight of the l2 term on each position of a head.
  virtual std::vector<double> head_l2(const Layout& features) const = 0;
  /// It takes Adam's steps on a loss that is divided by `unit`.
  virtual std::unique_ptr<Learner> learner(double unit) const = 0;

  /// The parameters that users see, in their order.
  virtual std::vector<Parameter> parameters() const = 0;
  /// Stored parameters: where training starts, and those of a snapshot.
  virtual std::vector<double> initial() const = 0;
  virtual std::vector<double> stored(const Snapshot& model) const = 0;
  /// Empty for fixed features, whose gradients the evaluator sums.
  virtual BatchGradient batch_gradient() const = 0;
};

/// A kind of model, with one choice of its settings. Its trained form is its Features.
class Family {
 public:
  virtual ~Family() = default;

  /// What files and Python call it.
  virtual const char* name() const = 0;
  /// After `prepare`, the defaults that the data settle are filled in.
  virtual Architecture settings() const = 0;
  virtual void transfer_settings(Archive& a) = 0;
  /// Refuses settings that are out of range.
  virtual void check() const = 0;
  virtual bool intercept() const = 0;
  /// Whether it can be held to this shape, and checked for it.
  virtual bool holds(const ShapeLimit& shape) const = 0;
  /// Whether its features have `owners`, so that columns_used can search among them.
  virtual bool ranks_columns() const { return false; }
  /// Whether it reads encoded rows as float.
  virtual bool single_precision() const = 0;

  /// Multiply-adds for a row in `encode` and `prepare`, roughly.
  virtual double preparation_cost() const = 0;
  virtual Encoding encode(Team& team, const Sample& sample, const Specification& specification,
                          std::vector<std::string>& warnings) = 0;
  virtual std::unique_ptr<Trainable> prepare(Team& team, const TrainingSet& rows) = 0;

  /// Reads what Features::write wrote, for heads of `head_size` weights. It trusts nothing, and
  /// refuses parts that do not fit together before it allocates for them.
  virtual std::shared_ptr<const Features> read(Archive& a, Encoding& encoding, int outputs,
                                               std::size_t head_size) const = 0;
};

/// Each folder defines this for its own alternative of Architecture.
template <class Settings>
std::unique_ptr<Family> make_family(Settings settings);

std::unique_ptr<Family> family_of(const Architecture& settings);
void transfer(Archive& a, Architecture& settings);

/// The rules that the user's options alone imply.
EncodingRules encoding_rules(const Specification& specification);
void check_l2(std::optional<double> l2);

/// For readers: fails with "It breaks the rule that ...".
void require(bool holds, const char* rule);

template <class T>
bool all_finite(const std::vector<T>& values, std::size_t count) {
  return values.size() == count &&
         std::all_of(values.begin(), values.end(), [](T value) { return std::isfinite(value); });
}

}  // namespace dualfit::detail
