// An additive model's theta: the weights of its terms' waves, each in units of its prior deviation.
#include <numeric>

#include "base/text.hpp"
#include "base/triangular.hpp"
#include "model/additive/features.hpp"

namespace dualfit::detail {
namespace {

class AdditiveBasis : public Basis {
 public:
  explicit AdditiveBasis(const AdditiveFeatures& features);

  const Layout& layout() const override { return layout_; }
  void to_head(const double* theta, double* head) const override;
  void to_theta(const double* head, double* theta) const override;
  void pull_back(const double* gradients, int count, std::ptrdiff_t from, double* out,
                 std::ptrdiff_t to) const override;
  std::vector<double> reach() const override;
  simd::Rows<double> transform(const simd::Rows<double>& x, Block<double>& out) const override;

 private:
  /// A term's cells in a head, and its coordinates in theta.
  struct Part {
    int head, cells, theta = 0, count, stride;
    /// A row for each cell. Levels have none: each has a cell, less their mean, which the
    /// intercept takes up, so that their rows stay sparse.
    Buffer<double> matrix;
    std::vector<double> shares;
    double scale;

    simd::Rows<double> rows() const {
      return {cells, stride, matrix.data(), {no_entries.data(), nullptr, nullptr}};
    }
    std::vector<std::int32_t> no_entries;
  };

  void project(const Part& part, const double* cells, double* theta) const;

  Layout layout_;
  int head_constant_;
  std::vector<Part> parts_;
};

AdditiveBasis::AdditiveBasis(const AdditiveFeatures& features)
    : head_constant_(features.layout().constant) {
  std::vector<bool> dense;
  std::vector<double> energy;
  for (const AdditiveTerm& term : features.terms()) {
    const int count = term.count(), stride = round_up(count, simd::kPad);
    Part& part = parts_.emplace_back(Part{features.first(parts_.size()),
                                          term.cells(),
                                          count_of(dense),
                                          count,
                                          stride,
                                          {},
                                          term.axes[0].shares,
                                          term.coordinates[0].scale,
                                          {}});
    dense.resize(dense.size() + count, !term.levels());
    energy.resize(dense.size(), 0.0);
    if (!term.levels()) {
      part.matrix.assign(part.cells * stride, 0.0);
      part.no_entries.assign(part.cells + 1, 0);
      term.write_matrix(part.matrix.data(), stride);
    }
    for (int c = 0; c < (term.levels() ? count : part.cells); ++c) {
      const double share = part.shares[c / term.row_cells()] *
                           (term.pair() ? term.axes[1].shares[c % term.row_cells()] : 1);
      // A cell that the drawn rows missed may still have others, so no energy is 0.
      const double held = std::max(share, 1e-9);
      if (term.levels()) energy[part.theta + c] = held * part.scale * part.scale;
      for (int j = 0; !term.levels() && j < count; ++j)
        energy[part.theta + j] += held * std::pow(part.matrix[c * stride + j], 2);
    }
  }
  layout_ = lay_out(dense, energy);
  for (Part& part : parts_) part.theta = layout_.positions[part.theta];
}

void AdditiveBasis::to_head(const double* theta, double* head) const {
  head[head_constant_] = theta[layout_.constant];
  Buffer<double> padded;
  for (const Part& part : parts_) {
    const double* own = theta + part.theta;
    if (part.matrix.empty()) {
      const double mean =
          part.scale * std::inner_product(own, own + part.count, part.shares.begin(), 0.0);
      for (int l = 0; l < part.count; ++l) head[part.head + l] = part.scale * own[l] - mean;
      head[head_constant_] += mean;
      continue;
    }
    padded.assign(part.stride, 0.0);
    std::copy_n(own, part.count, padded.data());
    simd::kernels().score(part.rows(), padded.data(), head + part.head);
  }
}

/// The shortest theta that gives these cells.
void AdditiveBasis::project(const Part& part, const double* cells, double* theta) const {
  const int n = part.stride;
  Buffer<double> gram(n * n), right(n * simd::kPad, 0.0);
  simd::kernels().dual.multiply(
      {n, n, part.cells, part.matrix.data(), 1, n, part.matrix.data(), n, gram.data(), n, false});
  for (int j = 0; j < n; ++j) {
    gram[j * n + j] += j < part.count ? 1e-11 * (gram[j * n + j] + part.scale * part.scale) : 1;
    for (int c = 0; c < part.cells; ++c) right[j * simd::kPad] += part.matrix[c * n + j] * cells[c];
  }
  Team::open({}, 0, [&](Team& team) {
    if (!cholesky(team, n, gram.data())) fail("The model's curves are not finite.");
    solve_transposed(team, n, gram.data(), simd::kPad, right.data());
  });
  for (int j = 0; j < n; ++j) right[j] = right[j * simd::kPad];
  solve_upper(n, gram.data(), right.data());
  std::copy_n(right.data(), part.count, theta);
}

void AdditiveBasis::to_theta(const double* head, double* theta) const {
  theta[layout_.constant] = head[head_constant_];
  for (const Part& part : parts_) {
    const double* cells = head + part.head;
    if (!part.matrix.empty()) {
      project(part, cells, theta + part.theta);
      continue;
    }
    const double mean = std::accumulate(cells, cells + part.count, 0.0) / part.count;
    for (int l = 0; l < part.count; ++l) theta[part.theta + l] = (cells[l] - mean) / part.scale;
    theta[layout_.constant] += mean;
  }
}

void AdditiveBasis::pull_back(const double* gradients, int count, std::ptrdiff_t from, double* out,
                              std::ptrdiff_t to) const {
  Buffer<double> product;
  for (int i = 0; i < count; ++i) {
    std::fill_n(out + i * to, layout_.width, 0.0);
    out[i * to + layout_.constant] = gradients[i * from + head_constant_];
  }
  for (const Part& part : parts_) {
    if (part.matrix.empty()) {
      for (int i = 0; i < count; ++i) {
        const double* cells = gradients + i * from + part.head;
        for (int l = 0; l < part.count; ++l)  // the last cell is that of unknown levels
          out[i * to + part.theta + l] =
              part.scale * (cells[l] + part.shares[l] * cells[part.count]);
      }
      continue;
    }
    product.resize(count * part.stride);
    simd::kernels().dual.multiply({count, part.stride, part.cells, gradients + part.head, from, 1,
                                   part.matrix.data(), part.stride, product.data(), part.stride,
                                   false});
    for (int i = 0; i < count; ++i)
      std::copy_n(&product[i * part.stride], part.count, out + i * to + part.theta);
  }
}

/// A row's entries in one term are positive, and add up to 1.
std::vector<double> AdditiveBasis::reach() const {
  std::vector<double> most(layout_.width, 0.0);
  most[layout_.constant] = 1;
  for (const Part& part : parts_) {
    double* own = &most[part.theta];
    if (part.matrix.empty()) std::fill_n(own, part.count, 3 * part.scale);  // with the mean, twice
    for (int c = 0; !part.matrix.empty() && c < part.cells; ++c) {
      for (int j = 0; j < part.count; ++j)
        own[j] = std::max(own[j], std::abs(part.matrix[c * part.stride + j]));
    }
  }
  return most;
}

simd::Rows<double> AdditiveBasis::transform(const simd::Rows<double>& x, Block<double>& out) const {
  out.reset(x.count, layout_.stride);
  std::fill(out.dense.begin(), out.dense.end(), 0.0);
  for (int r = 0; r < x.count; out.close(r++)) {
    out.row(r)[layout_.constant] = x.dense[r * x.stride + head_constant_];
    const Part* part = parts_.data();
    for (int e = x.sparse.start[r]; e < x.sparse.start[r + 1]; ++e) {
      const double value = x.sparse.value[e];
      if (value == 0) continue;
      while (x.sparse.index[e] >= part->head + part->cells) ++part;
      const int cell = x.sparse.index[e] - part->head;
      if (part->matrix.empty()) {
        if (cell < part->count) out.push(part->theta + cell, part->scale * value);
        continue;
      }
      double* __restrict sum = out.row(r) + part->theta;
      const double* row = &part->matrix[cell * part->stride];
      for (int j = 0, n = part->count; j < n; ++j) sum[j] += value * row[j];
    }
  }
  return out.rows();
}

}  // namespace

std::shared_ptr<const Basis> AdditiveFeatures::basis(Team&) const {
  return std::make_shared<AdditiveBasis>(*this);
}

}  // namespace dualfit::detail
