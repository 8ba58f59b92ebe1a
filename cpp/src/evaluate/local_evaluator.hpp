// Rows that are in this process's memory.
#pragma once

#include <memory>

#include "evaluate/block_losses.hpp"
#include "evaluate/evaluator.hpp"
#include "evaluate/row_multipliers.hpp"
#include "model/feature_rows.hpp"

namespace dualfit::detail {

/// Every argument must outlive it.
class LocalEvaluator : public Evaluator {
 public:
  LocalEvaluator(Team& team, const Plan& plan, const Partition& partition,
                 const FeatureRows& features, int outputs);
  ~LocalEvaluator() override;

  std::size_t count() const override { return sample_.size(); }
  Shape shape() const override { return shape_; }
  Costs costs() const override;

  Sums sums(const Request& request) override;
  /// Over the rows of every process.
  Tangent tangent(const TangentRequest& request) override;
  /// Over the rows of every process, since quantiles do not add up.
  double quantile(const double* point, int mean, double share) override;
  std::vector<BatchSums> train(Learner& learner, const Round& round) override;

  /// Gives a batch the slopes of `round.weights` times the sums, scaled by `scale`, and adds what
  /// each chunk saw to its own list in `seen`. It refers to all three.
  ScoreGradient score_gradient(const Round& round, const double& scale,
                               std::vector<Buffer<BatchSums>>& seen);

 private:
  class Worker;

  Sums pass_over_rows(const Request& request);

  Team& team_;
  const Plan& plan_;
  const Partition& partition_;
  const FeatureRows& features_;
  const Sample& sample_;
  Shape shape_, head_shape_;  // gradients are summed in the heads, and then taken to theta
  Membership membership_;
  RowMultipliers row_multipliers_;
  Levels levels_;
  std::optional<std::shared_ptr<const NarrowLayout>> narrow_;  // found when first asked for
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<double> last_point_;  // of a convex plan, with the values found there
  Sums last_values_;
};

}  // namespace dualfit::detail
