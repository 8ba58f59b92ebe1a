#include "solve/validation.hpp"

#include "solve/tuning.hpp"

namespace dualfit::detail {

using namespace tuning::validation;
Validation::Validation(const Context& context, Learner& learner, bool wanted)
    : context_(context), learner_(learner) {
  const std::vector<Mean>& means = context.plan.means;
  const std::size_t rows = context.rows.count();
  const auto scarce = [](const Mean& mean) { return mean.rows > 0 && mean.rows < kFewestOfMean; };
  if (wanted && learner.overfits() && rows >= kFewestRows &&
      std::none_of(means.begin(), means.end(), scarce))
    every_ = std::max<std::size_t>(kEvery, rows / kMostRows);
}

void Validation::average(const std::vector<double>& parameters) {
  average_.resize(parameters.size(), 0.0);
  const double share = kRecency / (kRecency + rounds_++);
  for (std::size_t i = 0; i < average_.size(); ++i)
    average_[i] += share * (parameters[i] - average_[i]);
}

void Validation::judge(Round round) {
  round.rows = {every_, true};
  round.first = 0, round.end = round.batches = divide_up(context_.rows.count() / every_, kBatch);
  round.first_rate = round.end_rate = 0, round.average = nullptr;
  const std::vector<double> own = learner_.parameters();
  learner_.set_parameters(average_);
  std::vector<BatchSums> sums = context_.rows.train(learner_, round);
  learner_.set_parameters(own);
  double change = 0;
  for (std::size_t m = 0; m < best_sums_.size(); ++m)
    change += round.weights[m] * (sums[m].smooth - best_sums_[m].smooth);
  if (++judged_ == 1 || change < 0)
    best_ = average_, best_sums_ = std::move(sums), best_at_ = judged_;
}

bool Validation::worsening() const {
  return judged_ - best_at_ >= kPatience + kPatienceShare * best_at_;
}

void Validation::finish(bool best) {
  learner_.set_parameters(best ? best_ : average_);
  every_ = 0;
}

}  // namespace dualfit::detail
