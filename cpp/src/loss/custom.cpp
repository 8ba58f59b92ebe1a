// A user's own loss: its curvature by differences, and the checks of what it claims.
#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "loss/parts.hpp"

namespace dualfit::detail {
namespace {

/// Evaluates with one output's scores moved by `by`.
void call_moved(const Loss& loss, const LossInput& in, int output, double by, double* moved,
                double* values, double* slopes) {
  std::copy_n(in.scores, in.count * in.outputs, moved);
  for (int r = 0; r < in.count; ++r) moved[output * in.count + r] += by;
  loss.custom->evaluate(in.count, in.outputs, moved, in.targets, values, slopes);
}

std::string place(const LossInput& in, int i) {
  return concat(" at the score ", in.scores[i], " and the target ", in.targets[i % in.count]);
}

void check_values(const CustomLoss& custom, const LossInput& in, const double* values,
                  const double* slopes) {
  for (int i = 0; i < in.count * in.outputs; ++i) {
    const double value = values[i % in.count];
    if (!std::isfinite(value + slopes[i])) {
      fail("The custom loss ", quote(custom.name), " or its derivative is not finite", place(in, i),
           ". It must be defined for every real score.");
    }
    if (custom.range && (value < custom.range->first || value > custom.range->second)) {
      fail("The custom loss ", quote(custom.name), " is ", value, place(in, i),
           ", outside the range that it declares. Correct the loss or the range.");
    }
  }
}

void custom(const Loss& loss, const LossInput& in, LossOutput& out) {
  loss.custom->evaluate(in.count, in.outputs, in.scores, in.targets, out.value.data(),
                        out.slope.data());
  if (in.order != Order::curvature) return;
  const double step = 1e-5 * loss.spread;
  const int size = in.count * in.outputs;
  auto& [moved, values, above, below, unused, spare] = out.scratch;
  for (int k = 0; k < in.outputs; ++k) {
    call_moved(loss, in, k, step, moved.data(), values.data(), above.data());
    call_moved(loss, in, k, -step, moved.data(), values.data(), below.data());
    const int first = in.outputs_apart ? k * in.count : 0,
              length = in.outputs_apart ? in.count : size;
    for (int i = 0; i < length; ++i)
      out.curvature[k * length + i] = (above[first + i] - below[first + i]) / (2 * step);
  }
}

}  // namespace

std::vector<LossType> losses::of_the_user() {
  return {{"custom_loss", T::classifier | T::regressor | T::labeled, custom}};
}

void check_custom(const Loss& loss, const LossInput& in) {
  const int n = in.count;
  const double step = 1e-5 * loss.spread;
  std::vector<double> moved(n * in.outputs), slopes(moved.size()), slopes_above(moved.size()),
      slopes_below(moved.size()), values(n), above(n), below(n);
  call_moved(loss, in, 0, 0, moved.data(), values.data(), slopes.data());
  check_values(*loss.custom, in, values.data(), slopes.data());
  for (int i = 0; i < n * in.outputs; ++i) {
    const int r = i % n;
    if (r == 0) {
      call_moved(loss, in, i / n, step, moved.data(), above.data(), slopes_above.data());
      call_moved(loss, in, i / n, -step, moved.data(), below.data(), slopes_below.data());
    }
    // The slope must lie between the one-sided differences, which also holds at a kink.
    const double right = (above[r] - values[r]) / step, left = (values[r] - below[r]) / step;
    const double rounding =
        1e-13 * (std::abs(values[r]) + std::abs(slopes[i] * in.scores[i])) / step;
    const double slack =
        1e-4 * (std::abs(left) + std::abs(right)) + 1e-7 * loss.unit / loss.spread + rounding;
    if (slopes[i] < std::min(left, right) - slack || slopes[i] > std::max(left, right) + slack) {
      fail("The derivative of the custom loss ", quote(loss.custom->name), " is wrong: it is ",
           slopes[i], place(in, i), ", where finite differences give ", (left + right) / 2,
           ". It must be the derivative of each row's loss in that row's score.");
    }
    if (loss.custom->convex && right - left < -rounding - 1e-9 * loss.unit / loss.spread) {
      fail("The custom loss ", quote(loss.custom->name),
           " is declared convex, but curves downwards", place(in, i),
           ". Declare it as not convex.");
    }
  }
}

}  // namespace dualfit::detail
