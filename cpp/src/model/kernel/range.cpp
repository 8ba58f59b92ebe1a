// How far a kernel model's scores can go.
#include "model/kernel/features.hpp"

namespace dualfit::detail {
namespace {

/// The RKHS norm of the sum of weights[i] * k(landmark i, .), widened for rounding.
double kernel_norm(const KernelFeatures& kernel, const double* weights) {
  Block<double> gram;
  kernel.compute(kernel.landmarks().rows(), gram);
  double squares = 0, sizes = 0;
  for (int i = 0; i < gram.count; ++i) {
    for (int j = 0; j < gram.count; ++j) {
      const double term = weights[i] * weights[j] * gram.row(i)[j];
      squares += term, sizes += std::abs(term);
    }
  }
  return std::sqrt(std::max(squares, 0.0) + 1e-13 * sizes);
}

/// The largest k(x, x).
double kernel_diagonal(const Kernel& settings, const Encoding& encoding,
                       const ColumnBounds& bounds) {
  if (settings.kernel != "polynomial") return 1;
  double squares = 0;
  for (const ColumnTransform& column : encoding.columns)
    squares += column.largest_square(bounds_of(column, bounds));
  return std::pow(*settings.gamma * squares + settings.coef0, settings.degree);
}

}  // namespace

Interval KernelFeatures::score_range(const Encoding& encoding, const double* head,
                                     const ColumnBounds& bounds) const {
  const double reach = std::sqrt(kernel_diagonal(settings_, encoding, bounds));
  Interval range{0, 0};
  range.add(kernel_norm(*this, head), {-reach, reach});
  range.add(head[layout().constant], {constant(), constant()});
  return range;
}

// The kernel is a product of its value on the changed column and on the others, so the change in
// the score is itself a function of the others' RKHS.
double KernelFeatures::largest_shift(const Encoding& encoding, const double* head, const View& a,
                                     const View& b) const {
  if (kind_ == Kind::polynomial) return kInfinity;
  Block<double> moved, values;
  std::vector<double> weights(landmarks_.count, 0.0);
  for (const auto& [view, sign] : {std::pair(&a, 1), std::pair(&b, -1)}) {
    view->apply(landmarks_.rows(), nullptr, moved);
    compute(moved.rows(), values);
    for (int i = 0; i < moved.count; ++i) weights[i] += sign * head[i] * values.row(i)[i];
  }
  return kernel_norm(KernelFeatures(settings_, encoding.layout, std::move(moved)), weights.data());
}

}  // namespace dualfit::detail
