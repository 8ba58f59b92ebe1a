// Coordinates in which the RKHS norm is the Euclidean norm: with K = U'U over the landmarks,
// head = inverse(U) theta.
#include "base/text.hpp"
#include "base/triangular.hpp"
#include "model/kernel/features.hpp"

namespace dualfit::detail {
namespace {

/// Added to K's diagonal, relative to it, so that repeated landmarks can be factored.
constexpr double kJitter = 1e-11;

void upper_times(int n, const double* matrix, const double* x, double* out) {
  const std::vector<std::int32_t> empty(n + 1, 0);
  simd::kernels().score({n, n, matrix, {empty.data(), nullptr, nullptr}}, x, out);
}

class KernelBasis : public Basis {
 public:
  KernelBasis(Team& team, const KernelFeatures& features);

  const Layout& layout() const override { return layout_; }
  void to_head(const double* theta, double* head) const override {
    upper_times(width_, inverse_.data(), theta, head);
  }
  void to_theta(const double* head, double* theta) const override {
    upper_times(width_, factor_.data(), head, theta);
  }
  void pull_back(const double* gradients, int count, std::ptrdiff_t from, double* out,
                 std::ptrdiff_t to) const override;
  simd::Rows<double> transform(const simd::Rows<double>& x, Block<double>& out) const override {
    out.reset(x.count, width_);
    pull_back(x.dense, x.count, x.stride, out.dense.data(), width_);
    return out.rows();
  }

 private:
  Layout layout_;  // its energy is over the landmarks
  int width_;
  Buffer<double> factor_, inverse_;
};

KernelBasis::KernelBasis(Team& team, const KernelFeatures& features)
    : layout_(features.layout()), width_(features.layout().width) {
  const std::size_t n = width_, rank = features.landmarks().count;
  Buffer<double> gram(rank * n);
  PerWorker<Block<double>> workspaces(team);
  team.run(divide_up(rank, kBlockRows), [&](std::size_t b, int worker) {
    team.poll(worker);
    const RowList block = block_of(b, rank);
    simd::Rows<double> some = features.landmarks().rows();
    some.count = block.count;
    some.dense += block.first * some.stride, some.sparse.start += block.first;
    features.compute(some, workspaces[worker]);
    std::copy_n(workspaces[worker].dense.data(), block.count * n, &gram[block.first * n]);
  });
  for (double jitter = kJitter;; jitter *= 100) {
    if (jitter > 1e-4) {
      fail(
          "The kernel's values overflow or lose all precision. Scale the columns, or lower gamma "
          "or degree.");
    }
    factor_.assign(n * n, 0.0);
    for (std::size_t i = 0; i < n; ++i) {
      if (i < rank) std::copy_n(&gram[i * n], rank, &factor_[i * n]);
      double& diagonal = factor_[i * n + i];
      diagonal = diagonal > 0 ? diagonal * (1 + jitter) : 1;
    }
    if (cholesky(team, width_, factor_.data())) break;
  }
  inverse_.assign(n * n, 0.0);
  for (std::size_t i = 0; i < n; ++i) inverse_[i * n + i] = 1;
  solve_transposed(team, width_, factor_.data(), width_, inverse_.data());
  for (std::size_t i = 0; i < rank; ++i) {
    double squares = 0;
    for (std::size_t j = i; j < rank; ++j) {
      squares += factor_[i * n + j] * factor_[i * n + j];
      std::swap(inverse_[i * n + j], inverse_[j * n + i]);
    }
    layout_.energy[i] = squares / static_cast<double>(rank);
  }
}

void KernelBasis::pull_back(const double* gradients, int count, std::ptrdiff_t from, double* out,
                            std::ptrdiff_t to) const {
  constexpr int kColumns = 64;
  for (int first = 0; first < width_; first += kColumns) {
    const int columns = std::min(kColumns, width_ - first);
    simd::kernels().dual.multiply({count, columns, first + columns, gradients, from, 1,
                                   &inverse_[first], width_, out + first, to, false});
  }
}

}  // namespace

std::shared_ptr<const Basis> KernelFeatures::basis(Team& team) const {
  return std::make_shared<KernelBasis>(team, *this);
}

}  // namespace dualfit::detail
