// All the rows of a sample: this process's own, and through their sums those of its peers. Every
// process runs the same solver on the same sums, and so takes the same steps.
#pragma once

#include <optional>

#include "evaluate/local_evaluator.hpp"

namespace dualfit::detail {

/// Every argument must outlive it.
class PooledEvaluator : public Evaluator {
 public:
  PooledEvaluator(Team& team, const Plan& plan, const Partition& partition,
                  const FeatureRows& features, int outputs)
      : sample_(features.design().sample()),
        means_(plan.means.size()),
        local_(team, plan, partition, features, outputs) {}

  std::size_t count() const override { return sample_.all().size(); }
  Shape shape() const override { return local_.shape(); }
  Costs costs() const override;

  Sums sums(const Request& request) override;
  Tangent tangent(const TangentRequest& request) override { return local_.tangent(request); }
  double quantile(const double* point, int mean, double share) override {
    return local_.quantile(point, mean, share);
  }
  /// Each process takes the round's steps on its own rows, and the weights are then averaged.
  std::vector<BatchSums> train(Learner& learner, const Round& round) override;

 private:
  std::vector<BatchSums> take_own_steps(Learner& learner, Round round);

  const Sample& sample_;
  std::size_t means_;
  LocalEvaluator local_;
  mutable std::optional<Costs> costs_;
};

}  // namespace dualfit::detail
