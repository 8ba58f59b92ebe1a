#include "certify/overlap.hpp"

#include <algorithm>
#include <cstring>

#include "base/random.hpp"
#include "base/ranges.hpp"
#include "base/text.hpp"
#include "stats/binomial.hpp"

namespace dualfit::detail {
namespace {

// Saved models hold hashes, so the keys, the positions and the hash itself must never change.
constexpr std::uint64_t kKey = 0x6475616c666974;
constexpr std::size_t kProbes = 512;
constexpr std::size_t kBlocksPerTask = 16;
/// The chance, on each of two sides, that fresh rows look like training rows.
constexpr double kFalseAlarm = 1e-4;

/// hash_at(position) for a few rows, each from the process that holds it.
template <class Hash>
std::vector<std::uint32_t> pool_probes(const Sample& sample, const Hash& hash_at) {
  const Shuffle shuffle(sample.all().labeled(), kKey);
  std::vector<double> hashes(std::min(sample.all().labeled(), kProbes), 0.0);
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    if (const auto position = sample.all().position_of(shuffle(i))) hashes[i] = hash_at(*position);
  }
  sample.peers().sum(hashes);
  return {hashes.begin(), hashes.end()};
}

/// Rounding to float hides the last bits, in which processors may differ. Zero hashes to zero.
std::uint32_t scramble(double number, std::uint32_t key) {
  const float rounded = static_cast<float>(number) + 0.0F;
  std::uint32_t bits = 0;
  std::memcpy(&bits, &rounded, sizeof bits);
  return (bits ^ (bits >> 16)) * key;
}

}  // namespace

RowHasher::RowHasher(const Layout& layout) : keys_(layout.width), dense_(layout.constant + 1) {
  for (std::size_t i = 0; i < keys_.size(); ++i)
    keys_[i] = static_cast<std::uint32_t>(mix(kKey, i)) | 1;
}

void RowHasher::hash(const simd::Rows<double>& x, const Sample& sample, RowList rows,
                     std::uint32_t* out) const {
  for (int r = 0; r < x.count; ++r) {
    const double* dense = x.dense + static_cast<std::ptrdiff_t>(r) * x.stride;
    std::uint32_t sum = scramble(sample.target(rows[r]), 0x9e3779b1);
    for (int f = 0; f < dense_; ++f) sum += scramble(dense[f], keys_[f]);
    for (int e = x.sparse.start[r]; e < x.sparse.start[r + 1]; ++e)
      sum += scramble(x.sparse.value[e], keys_[x.sparse.index[e]]);
    out[r] = sum;
  }
}

std::vector<std::uint32_t> take_probes(const Design& design) {
  const RowHasher hasher(design.encoding().layout);
  Reader<double> reader;
  return pool_probes(design.sample(), [&](std::size_t position) {
    const RowList row{0, 1, &position};
    std::uint32_t hash = 0;
    hasher.hash(design.read(row, nullptr, reader), design.sample(), row, &hash);
    return hash;
  });
}

Buffer<std::uint32_t> hash_rows(Team& team, const Design& design) {
  const RowHasher hasher(design.encoding().layout);
  Buffer<std::uint32_t> hashes(design.sample().labeled());
  PerWorker<Reader<double>> readers(team);
  each_block(team, divide_up(hashes.size(), kBlockRows), kBlocksPerTask,
             [&](std::size_t b, int worker) {
               const RowList rows = block_of(b, hashes.size());
               hasher.hash(design.read(rows, nullptr, readers[worker]), design.sample(), rows,
                           &hashes[rows.first]);
             });
  return hashes;
}

// Discrete rows repeat by chance. If the new rows are fresh, a training row is found among them
// about as often as one of their own is found a second time, so a few of their own are the control.
void refuse_training_rows(Team& team, const TrainingFacts& training, const Sample& sample,
                          const Buffer<std::uint32_t>& hashes) {
  if (training.probes.empty()) return;
  const std::vector<std::uint32_t> controls =
      pool_probes(sample, [&hashes](std::size_t position) { return hashes[position]; });
  const char* remedy =
      " A model fits its own rows too well for them to certify it. Use rows that it never saw, or "
      "fit with confidence=, which holds some out.";
  if (sample.all().labeled() == training.rows && controls == training.probes)
    throw TrainingRows(concat("These are the training rows.", remedy));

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
    throw TrainingRows(concat("These rows include about ", 100 * seen / probes,
                              "% of the training rows.", remedy));
  }
}

}  // namespace dualfit::detail
