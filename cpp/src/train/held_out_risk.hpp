// A model's objective and constraints on new rows, as functions of its head. Lower bounds on the
// best risk are built on it; it is not installed.
#pragma once

#include "train/setup.hpp"

namespace dualfit::detail {

/// The objective, or one line.
struct Risk {
  std::string name;
  std::size_t constraint = 0;
  /// Every loss within it. If `plain`, it is constant + the mean over `rows` of their weighted sum.
  std::vector<std::pair<int, double>> losses;
  double constant = 0;
  bool plain = false;
  std::vector<int> cells;
  /// If no mean within it moves by more than 1, it moves by no more than this. Infinite for a
  /// quotient or a CVaR.
  double gain = 0;
};

/// The data must outlive it. Heads are in coordinates whose norm is the one that l2 acts on, and
/// arrays over rows hold a run for each output.
class HeldOutRisk {
 public:
  HeldOutRisk(Model model, Dataset data, Resources resources);
  HeldOutRisk(const HeldOutRisk&) = delete;

  const Model& model() const { return model_; }
  const Plan& plan() const { return planned_.plan; }
  const Sample& sample() const { return sample_; }
  /// The objective, and then each line that has rows.
  std::vector<Risk> risks() const;
  /// 1 for each row in these cells, and else 0.
  std::vector<double> members(const std::vector<int>& cells) const;

  // For linear and kernel models:
  std::vector<double> theta() const;
  std::vector<double> feature_norms() const;
  std::vector<double> scores(const std::vector<double>& theta) const;
  /// The sum over rows of each slope times the row's features.
  std::vector<double> gradient(const std::vector<double>& slopes) const;
  /// As Sums::curvature, from a run of rows for each pair of outputs. It may be from a sample.
  Buffer<double> hessian(const std::vector<double>& curvatures) const;
  /// A loss's smooth values and slopes, or with `minorant` those of a line that never exceeds it.
  LossOutput loss(int index, const std::vector<double>& scores, const Smoothing& smoothing) const;

  /// The last that a search measured, which the next may start with.
  Buffer<double> kept_hessian;

 private:
  /// The total of what visit(rows, features, sums) adds to `length` zeros for each block of rows.
  template <class Visit>
  Buffer<double> each_block(std::size_t length, const Visit& visit) const;

  Model model_;
  Resources resources_;
  Sample sample_;
  Design design_;
  Planned planned_;
  std::optional<FeatureRows> features_;
  Buffer<double> targets_;
};

}  // namespace dualfit::detail
