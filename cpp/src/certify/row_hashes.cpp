#include "certify/row_hashes.hpp"

#include <algorithm>
#include <cstring>

#include "base/random.hpp"
#include "base/ranges.hpp"
#include "base/text.hpp"
#include "certify/overlap.hpp"
#include "stats/binomial.hpp"

namespace dualfit::detail {
namespace {

// Saved models hold hashes, so the keys, the positions and the hash itself must never change.
constexpr std::uint64_t kKey = 0x6475616c666974;
constexpr std::size_t kProbes = 512;
constexpr std::size_t kBlocksPerTask = 16;
/// The chance, on each of two sides, that fresh rows look like training rows.
constexpr double kFalseAlarm = 1e-4;

/// Rounding to float hides the last bits, in which processors may differ. Zero hashes to zero.
std::uint32_t scramble(double number, std::uint32_t key) {
  const float rounded = static_cast<float>(number) + 0.0F;
  std::uint32_t bits = 0;
  std::memcpy(&bits, &rounded, sizeof bits);
  return (bits ^ (bits >> 16)) * key;
}

/// Hashes rows' encoded features and targets, so the order and types of columns play no part.
auto hasher_of(const Design& design) {
  const Layout& layout = design.encoding().layout;
  std::vector<std::uint32_t> keys(layout.width);
  for (std::size_t i = 0; i < keys.size(); ++i)
    keys[i] = static_cast<std::uint32_t>(mix(kKey, i)) | 1;
  return [&, keys](RowList rows, Reader<double>& reader, std::uint32_t* out) {
    const simd::Rows<double> x = design.read(rows, nullptr, reader);
    for (int r = 0; r < x.count; ++r) {
      const double* dense = x.dense + static_cast<std::ptrdiff_t>(r) * x.stride;
      std::uint32_t sum = scramble(design.sample().target(rows[r]), 0x9e3779b1);
      for (int f = 0; f <= layout.constant; ++f) sum += scramble(dense[f], keys[f]);
      for (int e = x.sparse.start[r]; e < x.sparse.start[r + 1]; ++e)
        sum += scramble(x.sparse.value[e], keys[x.sparse.index[e]]);
      out[r] = sum;
    }
  };
}

/// Hashes of a few labelled rows, at positions that depend only on their number.
std::vector<std::uint32_t> take_probes(const Design& design) {
  const auto hasher = hasher_of(design);
  Reader<double> reader;
  const Places& all = design.sample().all();
  const Shuffle shuffle(all.labeled(), kKey);
  std::vector<double> hashes(std::min(all.labeled(), kProbes), 0.0);
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    std::uint32_t hash = 0;
    if (const auto position = all.position_of(shuffle(i)))
      hasher({0, 1, &*position}, reader, &hash);
    hashes[i] = hash;
  }
  design.sample().peers().sum(hashes);
  return {hashes.begin(), hashes.end()};
}

}  // namespace

// Discrete rows repeat by chance. If the new rows are fresh, a training row is found among them
// about as often as one of their own is found a second time, so a few of their own are the control.
void refuse_hashed_rows(Team& team, const TrainingFacts& training, const Design& design) {
  const Sample& sample = design.sample();
  const auto hasher = hasher_of(design);
  Buffer<std::uint32_t> hashes(sample.labeled());
  PerWorker<Reader<double>> readers(team);
  each_block(team, divide_up(hashes.size(), kBlockRows), kBlocksPerTask, [&](auto b, int worker) {
    hasher(block_of(b, hashes.size()), readers[worker], &hashes[b * kBlockRows]);
  });
  const std::vector<std::uint32_t> controls = take_probes(design);
  if (sample.all().labeled() == training.rows && controls == training.probes)
    refuse_overlap("These are the training rows.");

  std::vector<std::uint32_t> sought = training.probes;
  sought.insert(sought.end(), controls.begin(), controls.end());
  std::sort(sought.begin(), sought.end());
  const auto slot = [&sought](std::uint32_t hash) {
    return std::lower_bound(sought.begin(), sought.end() - 1, hash) - sought.begin();
  };
  std::vector<bool> wanted(1 << 17, false);  // spares nearly every row a look-up
  for (std::uint32_t hash : sought) wanted[hash >> 15] = true;
  std::vector<double> counts = sum_ranges(team, hashes.size(), sought.size(),
                                          [&](std::size_t first, std::size_t end, double* sums) {
                                            for (std::size_t i = first; i < end; ++i) {
                                              if (!wanted[hashes[i] >> 15]) continue;
                                              const auto nearest = slot(hashes[i]);
                                              sums[nearest] += sought[nearest] == hashes[i];
                                            }
                                          });
  sample.peers().sum(counts);
  const auto found = [&](const std::vector<std::uint32_t>& list, double times) {
    return std::count_if(list.begin(), list.end(),
                         [&](auto h) { return counts[slot(h)] >= times; });
  };
  const auto seen = found(training.probes, 1);
  const int probes = count_of(training.probes);
  if (clopper_pearson_lower(seen, probes, kFalseAlarm) >
      clopper_pearson_upper(found(controls, 2), count_of(controls), kFalseAlarm)) {
    refuse_overlap(
        concat("These rows include about ", 100 * seen / probes, "% of the training rows."));
  }
}

}  // namespace dualfit::detail
