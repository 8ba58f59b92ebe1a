// Where a kernel model's landmarks come from.
#include "base/random.hpp"
#include "base/text.hpp"
#include "model/kernel/features.hpp"

namespace dualfit::detail {
namespace {

/// Square matrices over the landmarks that are alive at once in a solve.
constexpr double kSquareMatrices = 6;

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

}  // namespace

std::shared_ptr<const KernelFeatures> choose_landmarks(const Kernel& settings, const Design& design,
                                                       std::uint64_t seed) {
  const std::size_t rows = design.sample().all().labeled();
  const int rank = static_cast<int>(std::min<std::size_t>(settings.rank, rows));
  const Layout& input = design.encoding().layout;
  const double needed = 8.0 * rank * (kSquareMatrices * rank + input.width);
  if (needed > memory_limit()) {
    fail("rank=", settings.rank, " would need about ", bytes_text(needed),
         " of memory, and there is ", bytes_text(memory_limit()), ". Lower the rank.");
  }
  const Shuffle shuffle(rows, stream(seed, Stream::landmarks));
  std::vector<std::size_t> chosen(rank);
  for (int i = 0; i < rank; ++i) chosen[i] = shuffle(i);
  if (chosen.size() == rows)
    std::sort(chosen.begin(), chosen.end());  // then the seed plays no part
  std::vector<double> weights;
  for (std::size_t place : chosen) {
    const auto position = design.sample().all().position_of(place);
    weights.push_back(position ? design.sample().weight(*position) : 0);
  }
  design.sample().peers().sum(weights);
  return std::make_shared<KernelFeatures>(settings, input, fetch_rows(design, chosen), weights);
}

}  // namespace dualfit::detail
