#include "model/feature_rows.hpp"

namespace dualfit::detail {
namespace {

constexpr double kMemoryShare = 0.3;

}  // namespace

double FeatureRows::row_length() const {
  const Layout& layout = features_->layout();
  return layout.width > layout.stride ? features_->row_length(design_) : layout.stride;
}

void FeatureRows::remember(Team& team) {
  const std::size_t rows = design_.sample().size(), blocks = divide_up(rows, kBlockRows);
  if (features_->cost(design_) == 0 || head_width() > features_->layout().stride) return;
  if (8.0 * static_cast<double>(rows) * head_width() * views() > kMemoryShare * memory_limit())
    return;
  Buffer<double> all(rows * head_width() * views());
  PerWorker<FeatureWorkspace> workspaces(team);
  team.run(blocks * views(), [&](std::size_t task, int worker) {
    team.poll(worker);
    const RowList block = block_of(task % blocks, rows);
    const std::size_t view = task / blocks;
    const simd::Rows<double> x = read(block, static_cast<int>(view), workspaces[worker]);
    std::copy_n(x.dense, x.count * x.stride, &all[(view * rows + block.first) * head_width()]);
  });
  remembered_ = std::move(all);
}

simd::Rows<double> FeatureRows::read(RowList rows, int view, FeatureWorkspace& workspace) const {
  if (remembered_.empty())
    return features_->compute(design_, rows, view > 0 ? &views_[view - 1] : nullptr, workspace);
  const double* all = &remembered_[view * design_.sample().size() * head_width()];
  if (!rows.list)
    return {rows.count, head_width(), all + rows.first * head_width(), {kZeros, nullptr, nullptr}};
  workspace.block.reset(rows.count, head_width());
  for (int r = 0; r < rows.count; ++r)
    std::copy_n(all + rows[r] * head_width(), head_width(), workspace.block.row(r));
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
