// Indicators of a classifier's decision, each with the smooth surrogate that gradients follow.
#include <algorithm>
#include <cmath>

#include "loss/parts.hpp"

namespace dualfit::detail::losses {
namespace {

/// The flip surrogate rounds off |difference of probabilities| within this distance of zero.
constexpr double kFlipKink = 0.01;

/// The indicator that the decision is chosen[r], or with `agree` false that it is not.
void decision(const LossInput& in, const double* chosen, bool agree, LossOutput& out) {
  double* __restrict exact = out.exact.data();
  // In bits, since a branch on the decision would be mispredicted on every other row.
  for (int r = 0; r < in.count && in.outputs == 1; ++r) {
    exact[r] = decide(in.scores + r, 1, in.count) ^ static_cast<int>(chosen[r]) ^ int { agree };
  }
  for (int r = 0; r < in.count && in.outputs > 1; ++r) {
    exact[r] =
        (decide(in.scores + r, in.outputs, in.count) == static_cast<int>(chosen[r])) == agree;
  }
  if (in.order == Order::value) {  // nothing will follow the surrogate
    out.value = out.exact;
    std::fill(out.slope.begin(), out.slope.end(), 0.0);
    std::fill(out.curvature.begin(), out.curvature.end(), 0.0);
    return;
  }
  class_probability(in, in.smoothing.width, chosen, agree ? 1 : -1, agree ? 0 : 1, out);
}

const double* fixed_class(const Loss& loss, const LossInput& in, LossOutput& out) {
  std::fill_n(out.scratch[3].data(), in.count, loss.of);
  return out.scratch[3].data();
}

void accuracy(const Loss&, const LossInput& in, LossOutput& out) {
  decision(in, in.targets, true, out);
}

void error_rate(const Loss&, const LossInput& in, LossOutput& out) {
  decision(in, in.targets, false, out);
}

void positive_rate(const Loss& loss, const LossInput& in, LossOutput& out) {
  decision(in, fixed_class(loss, in, out), true, out);
}

void negative_rate(const Loss& loss, const LossInput& in, LossOutput& out) {
  decision(in, fixed_class(loss, in, out), false, out);
}

void true_positives(const Loss& loss, const LossInput& in, LossOutput& out) {
  positive_rate(loss, in, out);
  for (Buffer<double>* array : {&out.value, &out.exact, &out.slope, &out.curvature}) {
    for (std::size_t first = 0; first < array->size(); first += in.count) {
      for (int r = 0; r < in.count; ++r) (*array)[first + r] *= in.targets[r] == loss.of;
    }
  }
}

/// No decision moves it. It is a mean all the same, so that units weigh in it as in the others.
void base_rate(const Loss& loss, const LossInput& in, LossOutput& out) {
  for (int r = 0; r < in.count; ++r) out.value[r] = out.exact[r] = in.targets[r] == loss.of;
  std::fill(out.slope.begin(), out.slope.end(), 0.0);
  std::fill(out.curvature.begin(), out.curvature.end(), 0.0);
}

/// The surrogate is the total variation between the views' probabilities: for two classes, the
/// chance that a threshold drawn at random would tell the views apart.
void flip_rate(const Loss&, const LossInput& in, LossOutput& out) {
  const double width = in.smoothing.width;
  const Probabilities a(in, in.scores, width, false, out.scratch);
  const Probabilities b(in, in.other, width, false, out.scratch + 3);
  const int n = in.count, size = n * in.outputs;
  double* weight = out.scratch[2].data();
  for (int r = 0; r < n; ++r) {
    out.exact[r] = decide(in.scores + r, in.outputs, n) != decide(in.other + r, in.outputs, n);
    const auto distance = [&](int i) {
      return std::sqrt((a.p[i] - b.p[i]) * (a.p[i] - b.p[i]) + kFlipKink * kFlipKink);
    };
    if (in.outputs == 1) {
      const double d = distance(r), pull = (a.p[r] - b.p[r]) / d;
      const double da = a.p[r] * a.q[r] / width, db = b.p[r] * b.q[r] / width;
      out.value[r] = d - kFlipKink;
      out.slope[r] = pull * da;
      out.other_slope[r] = -pull * db;
      out.curvature[r] = da * db / d;
      continue;
    }
    const auto pull = [&](int i) { return (a.p[i] - b.p[i]) / (2 * width * distance(i)); };
    double mean_a = 0, mean_b = 0;
    out.value[r] = weight[r] = 0;
    for (int i = r; i < size; i += n) {
      out.value[r] += (distance(i) - kFlipKink) / 2;
      weight[r] += b.p[i] * (1 - b.p[i]) / (2 * width * width * distance(i));
      mean_a += a.p[i] * pull(i), mean_b += b.p[i] * pull(i);
    }
    for (int i = r; i < size; i += n) {
      out.slope[i] = a.p[i] * (pull(i) - mean_a);
      out.other_slope[i] = -b.p[i] * (pull(i) - mean_b);
    }
  }
  if (in.outputs > 1) softmax_curvature(in, b.p, weight, 0, out);
}

}  // namespace

std::vector<LossType> of_decisions() {
  constexpr unsigned rate = T::classifier | T::rate, of_truth = rate | T::of_class | T::labeled;
  return {
      {"accuracy", rate | T::labeled, accuracy},
      {"error_rate", rate | T::labeled, error_rate},
      {"churn", rate | T::reference, error_rate},
      {"positive_rate", rate | T::of_class, positive_rate},
      {"recall", of_truth | T::positives, positive_rate},
      {"false_positive_rate", of_truth | T::negatives, positive_rate},
      {"false_negative_rate", of_truth | T::positives, negative_rate},
      {"true_positives", of_truth | T::internal, true_positives},
      {"base_rate", of_truth | T::internal, base_rate},
      {"counterfactual_flip_rate", rate | T::two_views, flip_rate},
  };
}

}  // namespace dualfit::detail::losses
