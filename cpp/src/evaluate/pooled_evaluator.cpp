#include "evaluate/pooled_evaluator.hpp"

#include <array>
#include <cstring>
#include <stdexcept>

namespace dualfit::detail {
namespace {

/// A batch is split between the processes, but no finer than this.
constexpr std::size_t kLeastBatch = 64;

/// Sums that travel as one message. It also carries a fingerprint of what they were taken at, since
/// sums from processes that have drifted apart would describe no model at all.
class Parcel {
 public:
  Parcel(const double* taken_at, std::size_t count) {
    std::uint64_t hash = 0, bits = 0;
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(&bits, taken_at + i, sizeof bits);
      hash = mix(hash, bits);
    }
    fingerprint_ = static_cast<double>(hash >> 32);
  }

  template <class... Arrays>
  void pool(const Peers& peers, Arrays&... arrays) const {
    std::vector<double> all = {1, fingerprint_};
    (all.insert(all.end(), arrays.begin(), arrays.end()), ...);
    peers.sum(all);
    if (all[1] != all[0] * fingerprint_) {
      throw std::runtime_error(
          "The processes have drifted apart. Give them all the same arguments, the same build of "
          "dualfit and the same kind of machine.");
    }
    const double* next = all.data() + 2;
    ((std::copy_n(next, arrays.size(), arrays.begin()), next += arrays.size()), ...);
  }

 private:
  double fingerprint_;
};

}  // namespace

/// Solvers choose their steps by cost, so all must see the same.
Costs PooledEvaluator::costs() const {
  if (sample_.peers().alone()) return local_.costs();
  if (!costs_) {
    const Costs own = local_.costs();
    const double share = static_cast<double>(sample_.size()) / static_cast<double>(count());
    std::vector<double> mean = {share * own.gradient, share * own.curvature};
    sample_.peers().sum(mean);
    costs_ = own;
    costs_->gradient = mean[0], costs_->curvature = mean[1];
  }
  return *costs_;
}

Sums PooledEvaluator::sums(const Request& request) {
  const Peers& peers = sample_.peers();
  Sums sums = local_.sums(request);
  if (peers.alone()) return sums;
  std::array<double, 1> roundoff = {sums.roundoff};
  Parcel(request.point, shape().size())
      .pool(peers, sums.exact, sums.smooth, sums.gradients, sums.curvature, sums.steepness,
            roundoff);
  sums.roundoff = roundoff[0];
  return sums;
}

std::vector<BatchSums> PooledEvaluator::take_own_steps(Learner& learner, Round round) {
  const std::size_t rows = sample_.size();
  if (round.rows.count(rows) == 0) {
    if (round.average) *round.average = learner.parameters();
    return std::vector<BatchSums>(means_);
  }
  // These rows stand for all of them.
  std::vector<double> weights(round.weights, round.weights + means_);
  for (double& weight : weights) weight *= static_cast<double>(count()) / static_cast<double>(rows);
  const std::size_t least = std::min(kLeastBatch, count() / round.batches);
  const std::size_t batches =
      std::clamp<std::size_t>(round.rows.count(rows) / least, 1, round.batches);
  round.first = round.first * batches / round.batches;
  round.end = round.end * batches / round.batches;
  round.batches = batches, round.weights = weights.data(), round.seed += sample_.peers().rank();
  return local_.train(learner, round);
}

std::vector<BatchSums> PooledEvaluator::train(Learner& learner, const Round& round) {
  const Peers& peers = sample_.peers();
  if (peers.alone()) return local_.train(learner, round);
  std::vector<BatchSums> seen = take_own_steps(learner, round);
  std::vector<double> parameters = learner.parameters(), sums, none;
  std::vector<double>& average = round.average ? *round.average : none;
  const double share = static_cast<double>(sample_.size()) / static_cast<double>(count());
  for (double& parameter : parameters) parameter *= share;
  for (double& parameter : average) parameter *= share;
  for (const BatchSums& s : seen)
    sums.insert(sums.end(), {s.weight, s.exact, s.smooth, s.squared_slope, s.auxiliary_slope});
  Parcel(round.weights, means_).pool(peers, parameters, average, sums);
  learner.set_parameters(parameters);
  const double* s = sums.data();
  for (BatchSums& mean : seen) mean = {s[0], s[1], s[2], s[3], s[4]}, s += 5;
  return seen;
}

}  // namespace dualfit::detail
