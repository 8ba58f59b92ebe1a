// Where a kernel model's landmarks come from.
#include <numeric>

#include "base/random.hpp"
#include "base/text.hpp"
#include "model/kernel/cloud.hpp"
#include "model/kernel/features.hpp"

namespace dualfit::detail {
namespace {

/// Square matrices over the landmarks that are alive at once in a solve.
constexpr double kSquareMatrices = 6;
/// A drawn landmark is worth less than a row of a small table, and more than this add nothing.
constexpr std::size_t kDrawsPerRow = 3;
/// Draws near the centre give the smooth part of a function, and those far out reach the tails.
constexpr double kLeastRadius = 0.4, kMostRadius = 1.4;
/// About the most sparse features that a drawn landmark has, so that wide models stay small.
constexpr double kSparseEntries = 256;

/// Learnt inputs hold each column's own shape already, and leave the kernel what is more local.
constexpr double kLearntLocality = 1.5;

/// The encoded rows at these places, from whichever processes hold them.
Block<double> fetch_rows(const Design& design, const std::vector<std::size_t>& places) {
  const int stride = design.encoding().layout.stride;
  std::vector<std::size_t> own_slots;
  std::vector<std::vector<double>> own_values;  // the dense part, and then the sparse entries
  std::vector<std::vector<int>> own_indices;
  Reader<double> reader;
  for (std::size_t slot = 0; slot < places.size(); ++slot) {
    const auto position = design.sample().all().position_of(places[slot]);
    if (!position) continue;
    const simd::Rows<double> x = design.read({0, 1, &*position}, nullptr, reader);
    const int first = x.sparse.start[0], end = x.sparse.start[1];
    own_slots.push_back(slot);
    std::vector<double>& values = own_values.emplace_back(x.dense, x.dense + stride);
    values.insert(values.end(), x.sparse.value + first, x.sparse.value + end);
    own_indices.emplace_back(x.sparse.index + first, x.sparse.index + end);
  }
  const auto all =
      design.sample().peers().gather(own_slots, std::move(own_values), std::move(own_indices));
  std::vector<std::pair<const double*, const std::vector<int>*>> found(places.size());
  for (const auto& [slots, values, indices] : all) {
    for (std::size_t i = 0; i < slots.size(); ++i)
      found[slots[i]] = {values[i].data(), &indices[i]};
  }
  Block<double> block;
  block.reset(count_of(places), stride);
  for (int r = 0; r < block.count; block.close(r++)) {
    const double* value = found[r].first + stride;
    std::copy(found[r].first, value, block.row(r));
    for (int index : *found[r].second) block.push(index, *value++);
  }
  return block;
}

Block<double> sampled_rows(const Design& design, int count, std::uint64_t seed) {
  const std::size_t rows = design.sample().all().labeled();
  const Shuffle shuffle(rows, seed);
  std::vector<std::size_t> chosen(count);
  for (int i = 0; i < count; ++i) chosen[i] = shuffle(i);
  if (chosen.size() == rows)
    std::sort(chosen.begin(), chosen.end());  // then the seed plays no part
  return fetch_rows(design, chosen);
}

double normal(std::uint64_t seed, std::uint64_t counter) {
  constexpr double kTurn = 6.283185307179586;
  return std::sqrt(-2 * std::log(1 - uniform(seed, 2 * counter))) *
         std::cos(kTurn * uniform(seed, 2 * counter + 1));
}

/// For each position, the chance that a landmark has it.
std::vector<double> chances(const Cloud& cloud, const Layout& layout) {
  std::vector<double> all(layout.width, 1.0);
  const double total =
      std::accumulate(cloud.variance.begin() + layout.stride, cloud.variance.end(), 0.0);
  if (layout.width - layout.stride <= kSparseEntries || total == 0) return all;
  for (int p = layout.stride; p < layout.width; ++p)
    all[p] = std::min(kSparseEntries * cloud.variance[p] / total, 1.0);
  return all;
}

/// From a Gaussian with the cloud's mean, variances and main correlations.
Block<double> drawn_points(Team& team, const Design& design, const Cloud& cloud, int count,
                           std::uint64_t seed) {
  const Layout& layout = design.encoding().layout;
  const Buffer<double> axes = cloud.axes(team, design, mix(seed, 0));
  const std::vector<double> chance = chances(cloud, layout);
  Block<double> block;
  block.reset(count, layout.stride);
  std::fill(block.dense.begin(), block.dense.end(), 0.0);
  for (int r = 0; r < count; block.close(r++)) {
    team.poll();
    const std::uint64_t key = mix(seed, r + 1), own = mix(key, 0), kept = mix(key, 1);
    const double radius = kLeastRadius + (kMostRadius - kLeastRadius) * uniform(key, 2);
    double along[Cloud::kAxes];
    for (int k = 0; k < Cloud::kAxes; ++k) along[k] = normal(mix(key, 3), k);
    block.row(r)[layout.constant] = 1;
    for (std::size_t f = 0; f < layout.positions.size(); ++f) {
      const int p = layout.positions[f];
      if (uniform(kept, f) >= chance[p]) continue;
      const double* loadings = &axes[static_cast<std::size_t>(p) * Cloud::kAxes];
      const double* end = loadings + Cloud::kAxes;
      const double rest = cloud.variance[p] - std::inner_product(loadings, end, loadings, 0.0);
      const double apart = std::inner_product(loadings, end, along, 0.0) +
                           std::sqrt(std::max(rest, 0.0)) * normal(own, f);
      const double value = cloud.mean[p] + radius * apart / std::sqrt(chance[p]);
      if (p < layout.stride) {
        block.row(r)[p] = value;
      } else {
        block.push(p, value);
      }
    }
  }
  return block;
}

/// One over what the kernel is a function of, for typical rows.
double default_gamma(const std::string& kernel, const Cloud& cloud, const Layout& layout) {
  double typical = 0;
  for (const int p : layout.positions) {
    typical += kernel == "rbf"         ? 2 * cloud.variance[p]
               : kernel == "laplacian" ? cloud.deviation[p]
                                       : cloud.variance[p] + cloud.mean[p] * cloud.mean[p];
  }
  return typical > 1e-100 ? 1 / typical : 1;
}

}  // namespace

std::shared_ptr<const KernelFeatures> choose_landmarks(Team& team, Kernel settings,
                                                       const Design& design, std::uint64_t seed) {
  const bool rows = settings.landmarks == "rows";
  const std::size_t rank = settings.rank;
  const auto count = static_cast<int>(
      std::min(rank, rows ? design.sample().all().labeled()
                          : kDrawsPerRow * distinct_rows(design, divide_up(rank, kDrawsPerRow))));
  const Layout& input = design.encoding().layout;
  const double needed = 8.0 * count * (kSquareMatrices * count + input.width);
  if (needed > memory_limit()) {
    fail("rank=", settings.rank, " would need about ", bytes_text(needed),
         " of memory, and there is ", bytes_text(memory_limit()), ". Lower the rank.");
  }
  const Cloud cloud(team, design);
  if (!settings.gamma)
    settings.gamma = default_gamma(settings.kernel, cloud, input) *
                     (settings.inputs == "auto" ? kLearntLocality : 1);
  const std::uint64_t key = stream(seed, Stream::landmarks);
  return std::make_shared<KernelFeatures>(
      std::move(settings), input,
      rows ? sampled_rows(design, count, key) : drawn_points(team, design, cloud, count, key));
}

}  // namespace dualfit::detail
