// Each distinct row, rounded to a coarse grid, adds 1 or -1 to one bucket, and each bucket gets
// noise. A row's sign times its bucket is then 1 on average if it trained the model, and 0 if not,
// with a variance of kRowsPerBucket + kNoiseVariance = 14 either way. One row is lost in that: the
// AUC of a guess is Phi(1 / sqrt(28)) = 0.575. The sum over many rows counts those that trained.
//
// Saved models hold sketches, so how a key becomes a bucket, a sign or a digest must never change.
#include "certify/overlap.hpp"

#include <bitset>
#include <cmath>
#include <map>

#include "base/random.hpp"
#include "base/ranges.hpp"
#include "base/text.hpp"
#include "certify/grid.hpp"
#include "data/units.hpp"

namespace dualfit::detail {
namespace {

constexpr std::size_t kRowsPerBucket = 5;
constexpr int kNoiseVariance = 9;
/// A bucket is stored as a byte, with this for 0.
constexpr int kZero = 128;
/// A larger table is thinned by its keys, so the same rows are kept of any other.
constexpr std::size_t kMostRows = 1 << 18;
/// Between processes the keys must travel.
constexpr std::size_t kMostSpreadRows = 1 << 13;
/// Fresh rows pass this many deviations about once in 100,000 tables.
constexpr double kDeviations = 4.25;
/// Training rows fall this many short of their number about once in 40 tables.
constexpr double kSure = 2;
/// The digest is too short to confirm a guess at a table, and is not taken of a handful of rows.
constexpr Key kDigests = 1 << 16;
constexpr std::size_t kLeastRowsForDigest = 10;
/// With fewer distinct rows, a fresh table may hold just as many of each.
constexpr std::size_t kLeastDistinctForAnyOrder = 20;

/// What a row's key is mixed with, for each of its uses.
enum Use : Key { thinning, bucket, digest, secret };

int thinning_for(const Sample& sample) {
  int halvings = 0;
  const std::size_t most = sample.peers().alone() ? kMostRows : kMostSpreadRows;
  while (sample.all().size() >> halvings > most) ++halvings;
  return halvings;
}

struct Distinct {
  std::vector<Key> keys;
  /// At least the chance that a fresh row equals one of them, by Good and Turing's estimate.
  double chance = 1;
};

/// The distinct rows of every process that thinning keeps, among the keys from `first` to `end`.
Distinct distinct_rows(const Sample& sample, const Key* first, const Key* end, int halvings) {
  std::vector<Key> own(end - first + 1);
  std::size_t count = 0;
  for (const Key* key = first; key != end; ++key) {
    own[count] = *key;
    count += halvings == 0 || mix(*key, thinning) % (Key{1} << halvings) == 0;
  }
  own.resize(count);
  const auto gathered = sample.peers().gather(std::move(own));
  std::size_t most = 0;
  for (const auto& [theirs] : gathered) most += theirs.size();
  KeyIndex index(most);
  std::vector<int> counts(most, 0);
  for (const auto& [theirs] : gathered) {
    for (Key key : theirs) ++counts[index.add(key)];
  }
  double rows = 0, repeated = 0;
  for (int times : counts) rows += times, repeated += times > 1 ? times : 0;
  // Rows repeat at least in pairs, which doubles the variance of their number.
  const double most_repeated = repeated + kDeviations * std::sqrt(2 * repeated + 4);
  return {index.keys(), std::min(most_repeated / std::max(rows, 1.0), 1.0)};
}

/// The sum over every process's labelled rows of term(position), wrapping round.
template <class Term>
Key sum_keys(const Sample& sample, const Term& term) {
  Key own = 0, total = 0;
  for (std::size_t i = 0; i < sample.labeled(); ++i) own += term(i);
  for (const auto& [theirs] : sample.peers().gather(own)) total += theirs;
  return total;
}

std::pair<std::size_t, std::size_t> digest_of(const Sample& sample, const Buffer<Key>& keys,
                                              const RowSketch& sketch) {
  const bool any_order = sketch.distinct >= kLeastDistinctForAnyOrder;
  const Key sum = sum_keys(sample, [&](std::size_t i) {
    return any_order ? mix(keys[i], digest)
                     : mix(keys[i] + number_key(sample.target(i)), sample.all().place_of(i));
  });
  return {sample.all().labeled(), sum % kDigests};
}

Buffer<Key> keys_on_grid(Team& team, const Sample& sample, const RowSketch& sketch) {
  const ColumnIndex index(sample.table());
  std::vector<KeyColumn> grid;
  for (std::size_t j = 0; j < sketch.columns.size(); ++j)
    grid.push_back({index.find(sketch.columns[j], "the model uses"), j, sketch.steps[j]});
  return row_keys(team, sample, grid, sample.labeled());
}

std::pair<std::size_t, int> bucket_and_sign(Key key, std::size_t buckets) {
  const Key mixed = mix(key, bucket);
  return {(mixed >> 32) * buckets >> 32, mixed & 1 ? 1 : -1};
}

}  // namespace

RowSketch sketch_rows(Team& team, const Sample& sample, const std::vector<std::size_t>& columns) {
  RowSketch sketch;
  const std::vector<KeyColumn> grid = choose_grid(sample, columns);
  for (const KeyColumn& column : grid)
    sketch.columns.push_back(sample.table().columns[column.index].name),
        sketch.steps.push_back(column.step);
  const Buffer<Key> keys = row_keys(team, sample, grid, sample.size());
  sketch.halvings = thinning_for(sample);
  const Distinct rows =
      distinct_rows(sample, keys.data(), keys.data() + keys.size(), sketch.halvings);
  sketch.distinct = rows.keys.size(), sketch.chance = rows.chance;
  if (sample.all().labeled() >= kLeastRowsForDigest)
    sketch.digests = {digest_of(sample, keys, sketch)};

  // Only the whole table gives this away. Refits get the same noise, so none averages it out.
  const Key seed = sum_keys(sample, [&](std::size_t i) { return mix(keys[i], secret); });
  std::vector<int> sums(rows.keys.size() / kRowsPerBucket + 1);
  for (std::size_t b = 0; b < sums.size(); ++b)
    sums[b] = static_cast<int>(std::bitset<4 * kNoiseVariance>(mix(seed, b)).count()) -
              2 * kNoiseVariance;
  for (Key key : rows.keys) {
    const auto [b, sign] = bucket_and_sign(key, sums.size());
    sums[b] += sign;
  }
  for (int sum : sums)
    sketch.buckets.push_back(static_cast<std::uint8_t>(std::clamp(sum + kZero, 0, 2 * kZero - 1)));
  return sketch;
}

void add_digest(Team& team, const Sample& part, RowSketch& sketch) {
  if (part.all().labeled() >= kLeastRowsForDigest)
    sketch.digests.push_back(digest_of(part, keys_on_grid(team, part, sketch), sketch));
}

bool refuse_training_rows(Team& team, const RowSketch& sketch, const Sample& sample) {
  const Buffer<Key> keys = keys_on_grid(team, sample, sketch);
  for (const auto& known : sketch.digests) {
    if (known.first == sample.all().labeled() && known == digest_of(sample, keys, sketch))
      refuse_overlap("These are the training rows, or those that the fit held out.");
  }

  const int halvings = std::max(sketch.halvings, thinning_for(sample));
  const Distinct rows = distinct_rows(sample, keys.data(), keys.data() + keys.size(), halvings);
  double found = 0, variance = 0;
  for (Key key : rows.keys) {
    const auto [b, sign] = bucket_and_sign(key, sketch.buckets.size());
    const int sum = sketch.buckets[b] - kZero;
    found += sign * sum, variance += sum * sum;
  }
  // Chance puts these rows among the training rows, and those among these, only so often. Rows that
  // repeat more than training's did, and are no copies, may be of a narrower kind.
  const double rate =
      std::max(sketch.chance, sample.data().unit == kCopiesColumn ? 0 : rows.chance);
  const double by_chance = std::min(
      rate * static_cast<double>(rows.keys.size()),
      rows.chance * std::ldexp(static_cast<double>(sketch.distinct), sketch.halvings - halvings));
  const double most = by_chance + kDeviations * std::sqrt(variance);
  if (found <= most)
    return static_cast<double>(rows.keys.size()) > most + kSure * std::sqrt(variance);
  const double share = std::min(found / static_cast<double>(rows.keys.size()), 1.0);
  refuse_overlap(concat("These rows include training rows: about ", std::lround(100 * share),
                        "% of the distinct ones."));
}

bool repeats_labelled_rows(Team& team, const Sample& sample,
                           const std::vector<std::size_t>& columns) {
  if (sample.all().size() == sample.all().labeled()) return false;
  const Buffer<Key> keys = row_keys(team, sample, choose_grid(sample, columns), sample.size());
  const Key* const middle = keys.data() + sample.labeled();
  const int halvings = thinning_for(sample);
  const Distinct with = distinct_rows(sample, keys.data(), middle, halvings),
                 without = distinct_rows(sample, middle, keys.data() + keys.size(), halvings);
  KeyIndex index(with.keys.size());
  for (Key key : with.keys) index.add(key);
  double found = 0;
  for (Key key : without.keys) found += index.find(key) >= 0;
  const double by_chance =
      std::min(std::max(with.chance, without.chance) * static_cast<double>(without.keys.size()),
               without.chance * static_cast<double>(with.keys.size()));
  return found > by_chance + kDeviations * std::sqrt(by_chance);
}

void refuse_overlap(const std::string& finding) {
  throw TrainingRows(concat(
      finding,
      " A model fits its own rows too well for them to certify it. Use rows that it never saw, or "
      "fit with confidence=, which holds some out."));
}

}  // namespace dualfit::detail
