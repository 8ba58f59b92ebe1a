#include "model/feature_rows.hpp"

namespace dualfit::detail {
namespace {

constexpr double kMemoryShare = 0.3;

}  // namespace

double FeatureRows::row_length() const {
  const Layout& layout = features_->layout();
  return layout.width > layout.stride ? features_->row_length(design_) : layout.stride;
}

template <class T>
Buffer<T> FeatureRows::compute_all(Team& team) const {
  const std::size_t rows = design_.sample().size(), blocks = divide_up(rows, kBlockRows);
  Buffer<T> all(rows * head_width() * views());
  PerWorker<FeatureWorkspace> workspaces(team);
  team.run(blocks * views(), [&](std::size_t task, int worker) {
    team.poll(worker);
    const RowList block = block_of(task % blocks, rows);
    const std::size_t view = task / blocks;
    const simd::Rows<double> x = read(block, static_cast<int>(view), workspaces[worker]);
    std::transform(x.dense, x.dense + x.count * x.stride,
                   &all[(view * rows + block.first) * head_width()],
                   [](double value) { return static_cast<T>(value); });
  });
  return all;
}

void FeatureRows::remember(Team& team, double most_bytes) {
  if (features_->cost(design_) == 0 || head_width() > features_->layout().stride) return;
  const bool single = features_->single_precision();
  const double numbers = static_cast<double>(design_.sample().size()) * head_width() * views();
  if (numbers * (single ? 4 : 8) > std::min(most_bytes, kMemoryShare * memory_limit())) return;
  if (single) {
    singles_ = compute_all<float>(team);
  } else {
    doubles_ = compute_all<double>(team);
  }
}

simd::Rows<double> FeatureRows::read(RowList rows, int view, FeatureWorkspace& workspace) const {
  if (!remembers())
    return features_->compute(design_, rows, view > 0 ? &views_[view - 1] : nullptr, workspace);
  const int width = head_width();
  const auto start = [&](int r) { return (view * design_.sample().size() + rows[r]) * width; };
  if (!rows.list && singles_.empty())
    return {rows.count, width, &doubles_[start(0)], {kZeros, nullptr, nullptr}};
  Block<double>& block = workspace.block;
  block.reset(rows.count, width);
  for (int r = 0; r < rows.count; ++r) {
    if (singles_.empty()) {
      std::copy_n(&doubles_[start(r)], width, block.row(r));
    } else {
      simd::kernels().widen({&singles_[start(r)], 0, simd::kPanel, 1, 0}, width, block.row(r), 0);
    }
  }
  return block.rows();
}

simd::Rows<double> FeatureRows::score(RowList rows, int view, FeatureWorkspace& workspace,
                                      const Scoring& scoring) const {
  if (!remembers())
    return features_->score(design_, rows, view > 0 ? &views_[view - 1] : nullptr, workspace,
                            scoring);
  const simd::Rows<double> x = read(rows, view, workspace);
  scoring.apply(x);
  return x;
}

std::vector<double> FeatureRows::heads(const double* theta, int outputs) const {
  if (!basis_) return {theta, theta + static_cast<std::ptrdiff_t>(outputs) * width()};
  std::vector<double> heads(static_cast<std::size_t>(outputs) * head_width(), 0.0);
  for (int k = 0; k < outputs; ++k) basis_->to_head(theta + k * width(), &heads[k * head_width()]);
  return heads;
}

void FeatureRows::pull_back(const double* gradients, int outputs, int count, std::ptrdiff_t from,
                            double* out, std::ptrdiff_t to) const {
  for (int k = 0; basis_ && k < outputs; ++k)
    basis_->pull_back(gradients + k * head_width(), count, from, out + k * width(), to);
  for (int i = 0; !basis_ && i < count; ++i)
    std::copy_n(gradients + i * from, outputs * width(), out + i * to);
}

}  // namespace dualfit::detail
