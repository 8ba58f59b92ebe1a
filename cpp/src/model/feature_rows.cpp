#include "model/feature_rows.hpp"

namespace dualfit::detail {
namespace {

constexpr double kMemoryShare = 0.3;

}  // namespace

double FeatureRows::row_length() const {
  const Layout& layout = features_->layout();
  return layout.width > layout.stride ? design_.row_length() : layout.stride;
}

void FeatureRows::remember(Team& team) {
  const std::size_t rows = design_.sample().size(), blocks = divide_up(rows, kBlockRows);
  if (features_->cost(design_) == 0) return;
  if (8.0 * static_cast<double>(rows) * width() * views() > kMemoryShare * memory_limit()) return;
  Buffer<double> all(rows * width() * views());
  PerWorker<FeatureWorkspace> workspaces(team);
  team.run(blocks * views(), [&](std::size_t task, int worker) {
    team.poll(worker);
    const RowList block = block_of(task % blocks, rows);
    const std::size_t view = task / blocks;
    const simd::Rows<double> x = read(block, static_cast<int>(view), workspaces[worker]);
    std::copy_n(x.dense, x.count * x.stride, &all[(view * rows + block.first) * width()]);
  });
  remembered_ = std::move(all);
}

simd::Rows<double> FeatureRows::read(RowList rows, int view, FeatureWorkspace& workspace) const {
  if (remembered_.empty())
    return features_->compute(design_, rows, view > 0 ? &views_[view - 1] : nullptr, workspace);
  const double* all = &remembered_[view * design_.sample().size() * width()];
  if (!rows.list)
    return {rows.count, width(), all + rows.first * width(), {kZeros, nullptr, nullptr}};
  workspace.block.reset(rows.count, width());
  for (int r = 0; r < rows.count; ++r)
    std::copy_n(all + rows[r] * width(), width(), workspace.block.row(r));
  return workspace.block.rows();
}

simd::Rows<double> FeatureRows::score(RowList rows, int view, FeatureWorkspace& workspace,
                                      const Scoring& scoring) const {
  if (remembered_.empty())
    return features_->score(design_, rows, view > 0 ? &views_[view - 1] : nullptr, workspace,
                            scoring);
  const simd::Rows<double> x = read(rows, view, workspace);
  scoring.apply(x);
  return x;
}

std::vector<double> FeatureRows::heads(const double* theta, int outputs) const {
  std::vector<double> heads(theta, theta + static_cast<std::ptrdiff_t>(outputs) * width());
  for (int k = 0; basis_ && k < outputs; ++k)
    basis_->to_head(theta + k * width(), &heads[k * width()]);
  return heads;
}

void FeatureRows::to_theta_gradients(double* gradients, int count, std::ptrdiff_t stride) const {
  if (!basis_) return;
  Buffer<double> changed(static_cast<std::size_t>(count) * width());
  basis_->transform(gradients, count, stride, changed.data());
  for (std::ptrdiff_t i = 0; i < count; ++i)
    std::copy_n(&changed[i * width()], width(), gradients + i * stride);
}

}  // namespace dualfit::detail
