#include "evaluate/narrow.hpp"

namespace dualfit::detail {
namespace {

constexpr int kUnseen = -2;

/// What is known of some rows' level, once it takes in that of others.
void merge(int& known, int level) {
  if (level != kUnseen) known = known == kUnseen || known == level ? level : NarrowLayout::kWide;
}

}  // namespace

Levels most_levels(const FeatureRows& features) {
  const Layout& layout = features.layout();
  const std::vector<int> owners = features.features()->owners(features.design().encoding());
  Levels most, run;
  for (std::size_t f = 0; f < std::min(owners.size(), layout.positions.size()); ++f) {
    const int position = layout.positions[f];
    if (f > 0 && owners[f] != owners[f - 1]) run.count = 0;
    if (position < layout.stride || owners[f] < 0) continue;
    run =
        position == run.first + run.count ? Levels{run.first, run.count + 1} : Levels{position, 1};
    if (run.count > most.count) most = run;
  }
  return {most.first, most.count / simd::kPad * simd::kPad};
}

std::shared_ptr<const NarrowLayout> narrow_layout(Team& team, const Plan& plan,
                                                  const Partition& partition,
                                                  const FeatureRows& features, Shape shape,
                                                  Levels levels) {
  const Sample& sample = features.design().sample();
  if (features.basis() || features.views() > 1 || !plan.singles.empty() || !sample.peers().alone())
    return nullptr;
  const std::size_t cells = partition.cells.rows.size();
  std::vector<std::vector<int>> found(team.size(), std::vector<int>(cells, kUnseen));
  PerWorker<FeatureWorkspace> workspaces(team);
  team.run(divide_up(sample.size(), kBlockRows), [&](std::size_t b, int worker) {
    const RowList rows = block_of(b, sample.size());
    const simd::Sparse<double> x = features.read(rows, 0, workspaces[worker]).sparse;
    for (int r = 0; r < rows.count; ++r) {
      for (int e = x.start[r]; e < x.start[r + 1]; ++e) {
        if (levels.has(x.index[e]))
          merge(found[worker][partition.cell_of[rows[r]]], x.index[e] - levels.first);
      }
    }
  });
  auto layout = std::make_shared<NarrowLayout>(NarrowLayout{levels, {}, {0}});
  for (const Mean& mean : plan.means) {
    int level = kUnseen;
    for (const std::vector<int>& of_cell : found) {
      for (const int cell : mean.cells) merge(level, of_cell[cell]);
    }
    layout->level.push_back(level == kUnseen ? 0 : level);
    const int size = level == NarrowLayout::kWide ? shape.size() : layout->place(shape.size());
    layout->starts.push_back(layout->starts.back() + size / simd::kPad);
  }
  return layout;
}

}  // namespace dualfit::detail
