#include "model/kernel/features.hpp"

#include <cmath>

#include "simd/dispatch.hpp"

namespace dualfit::detail {

using simd::kPanel;

KernelFeatures::KernelFeatures(Kernel settings, const Layout& input, Block<double> landmarks)
    : Features(Layout::dense(landmarks.count, round_up(landmarks.count, kPanel) + simd::kPad),
               settings.fit_intercept),
      settings_(std::move(settings)),
      kind_(settings_.kernel == "rbf"         ? Kind::rbf
            : settings_.kernel == "laplacian" ? Kind::laplacian
                                              : Kind::polynomial),
      inputs_(input.width),
      dense_inputs_(input.constant),
      landmarks_(std::move(landmarks)),
      offsets_(layout().stride, 0.0) {
  const simd::Rows<double> z = landmarks_.rows();
  const double factor = kind_ == Kind::rbf ? -2 : 1;
  panels_.assign(static_cast<std::size_t>(round_up(z.count, kPanel)) * inputs_, 0.0);
  for (int i = 0; i < z.count; ++i) {
    double* column = &panels_[static_cast<std::size_t>(i / kPanel) * inputs_ * kPanel + i % kPanel];
    for (int f = 0; f < dense_inputs_; ++f) column[f * kPanel] = factor * landmarks_.row(i)[f];
    for (int e = z.sparse.start[i]; e < z.sparse.start[i + 1]; ++e) {
      column[static_cast<std::size_t>(z.sparse.index[e]) * kPanel] = factor * z.sparse.value[e];
      if (kind_ == Kind::laplacian) offsets_[i] += std::abs(z.sparse.value[e]);
    }
    if (kind_ == Kind::rbf) offsets_[i] = squared_norm(z, i);
  }
}

double KernelFeatures::cost(const Design& design) const {
  return (design.row_length() + 20) * landmarks_.count;
}

double KernelFeatures::squared_norm(const simd::Rows<double>& x, int r) const {
  const double* dense = x.dense + static_cast<std::ptrdiff_t>(r) * x.stride;
  double sum = 0;
  for (int f = 0; f < dense_inputs_; ++f) sum += dense[f] * dense[f];
  for (int e = x.sparse.start[r]; e < x.sparse.start[r + 1]; ++e)
    sum += std::pow(x.sparse.value[e], 2);
  return sum;
}

void KernelFeatures::compare(const simd::Rows<double>& x, Block<double>& out) const {
  const simd::Kernels& kernels = simd::kernels();
  out.reset(x.count, layout().stride);
  for (int r = 0; r < x.count; ++r) std::copy(offsets_.begin(), offsets_.end(), out.row(r));
  for (int first = 0; first < landmarks_.count; first += kPanel) {
    const double* points = &panels_[static_cast<std::size_t>(first) * inputs_];
    const simd::Panel<double> panel{out.row(0) + first, out.stride, x.count};
    if (kind_ == Kind::laplacian) {
      kernels.manhattan(x, dense_inputs_, points, panel);
      continue;
    }
    kernels.dual.multiply({x.count, kPanel, dense_inputs_, x.dense, x.stride, 1, points, kPanel,
                           panel.data, panel.stride, true});
    if (inputs_ > x.stride) kernels.add_sparse(x.sparse, points, panel);
  }
}

void KernelFeatures::compute(const simd::Rows<double>& x, Block<double>& out) const {
  compare(x, out);
  const double gamma = *settings_.gamma;
  for (int r = 0; r < x.count; ++r) {
    double* row = out.row(r);
    if (kind_ != Kind::polynomial) {
      const double own = kind_ == Kind::rbf ? squared_norm(x, r) : 0;
      simd::kernels().exponential(row, landmarks_.count, own, -gamma, 0, row);
      continue;
    }
    for (int i = 0; i < landmarks_.count; ++i) {
      const double base = gamma * row[i] + settings_.coef0;
      row[i] = base;
      for (int power = 1; power < settings_.degree; ++power) row[i] *= base;
    }
  }
  finish(out);
}

simd::Rows<double> KernelFeatures::compute(const Design& design, RowList rows, const View* view,
                                           FeatureWorkspace& workspace) const {
  compute(design.read(rows, view, workspace.reader), workspace.block);
  return workspace.block.rows();
}

}  // namespace dualfit::detail
