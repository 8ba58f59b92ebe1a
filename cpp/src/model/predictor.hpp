// All that a trained model needs in order to predict.
#pragma once

#include <memory>

#include "data/training_facts.hpp"
#include "dualfit/model.hpp"
#include "model/features.hpp"

namespace dualfit::detail {

inline int outputs_of(const Task& task) {
  return task.classes.size() > 2 ? count_of(task.classes) : 1;
}

inline Interval clip_of(const Declarations& declared) {
  const auto [low, high] = declared.y_range.value_or(std::pair(-kInfinity, kInfinity));
  return {low, high};
}

struct Predictor {
  Task task;
  Architecture architecture;  ///< with its defaults filled in
  std::shared_ptr<const Encoding> encoding;
  std::shared_ptr<const Features> features;
  std::vector<double> heads;    ///< for each output, a weight for each position of the features
  TrainingFacts training = {};  ///< empty in a model that a callback takes from a running solve
  Interval clip = {-kInfinity, kInfinity};  ///< a regressor's predictions are kept within it
  /// For each output, what its logit is above its score. Empty if they are the same.
  std::vector<double> offsets = {};

  /// Tells it from a model with other weights.
  std::uint64_t digest() const;
  int outputs() const { return outputs_of(task); }
  /// Multiply-adds in a pass over these rows, roughly.
  double work(const Design& design) const {
    return static_cast<double>(design.sample().size()) *
           (features->cost(design) + 4 * design.row_length());
  }

  Description describe() const {
    Description all;
    for (std::size_t first = 0; first < heads.size(); first += features->layout().width)
      features->describe(*encoding, &heads[first], all);
    return all;
  }

  struct Workspace {
    FeatureWorkspace features;
    Buffer<double> scores, p;
  };
  /// Writes a run of the rows' scores for each output, as they are in `view` if there is one.
  void score(const Design& design, RowList rows, const View* view, FeatureWorkspace& workspace,
             double* scores) const;
  /// Writes these rows' predictions at their positions in `out`.
  void predict(const Design& design, RowList rows, Workspace& workspace, const Outputs& out) const;
};

[[noreturn]] void refuse_overflow(std::size_t row);

}  // namespace dualfit::detail
