// Rows that agree by chance have many near misses: rows that agree with them in all but one part.
// Those, and how often that part takes the row's own value, say how many equal rows chance would
// give. Rows are evidently copies if they repeat far more often than any part can explain.
//
// Taking chance for copies would change what a rate is a rate of, so every doubt counts for chance.
#include "data/copies.hpp"

#include <numeric>
#include <set>

#include "base/random.hpp"
#include "base/ranges.hpp"
#include "base/text.hpp"
#include "data/units.hpp"

namespace dualfit::detail {
namespace {

/// Random rows stand for the rest. Each class has its own, since a rare one is often oversampled.
constexpr double kProbes = 2048, kLeastProbesOfClass = 128, kMostProbesOfClass = 1024;
constexpr Key kProbeSeed = 0x636f70696573;
/// Fewer repeated rows than this may be commonplace ones, such as a row of zeros.
constexpr std::size_t kLeastRepeated = 10;
/// A smaller share of a class's rows moves no bound.
constexpr double kLeastShare = 0.01;
/// The most of the repeats that chance may explain.
constexpr double kMostChance = 0.1;
/// By chance, the counts of this many rows have a common factor about once in 1e9 tables.
constexpr std::size_t kLeastForFactor = 30;
/// The columns are cut into this many parts, and the target is one more.
constexpr std::size_t kMostParts = 8;
/// Most wide tables show within this many columns that no row repeats.
constexpr std::size_t kFirstColumns = 4;

class CopyTest {
 public:
  CopyTest(Team& team, const Sample& sample, const Task& task,
           const std::vector<std::size_t>& columns)
      : team_(team), sample_(sample), classes_(std::max<std::size_t>(task.classes.size(), 1)) {
    for (std::size_t j : columns) columns_.push_back({j, columns_.size()});
    choose_probes();
  }

  /// Each labelled row's key, if equal rows are copies.
  std::optional<Buffer<Key>> run() {
    if (columns_.size() > 2 * kFirstColumns && !repeats_in(kFirstColumns)) return {};
    if (!repeats_in(columns_.size())) return {};
    if (!beyond_chance() && !whole_table_repeated()) return {};
    return std::move(keys_);
  }

 private:
  std::size_t class_of(std::size_t position) const {
    return classes_ > 1 ? static_cast<std::size_t>(sample_.target(position)) : 0;
  }
  Key target_key(std::size_t position) const { return number_key(sample_.target(position)); }

  void choose_probes() {
    std::vector<double> chance =
        sum_ranges(team_, sample_.labeled(), classes_,
                   [this](std::size_t first, std::size_t end, double* rows) {
                     for (std::size_t i = first; i < end; ++i) ++rows[class_of(i)];
                   });
    sample_.peers().sum(chance);
    const double wanted = std::clamp(kProbes / static_cast<double>(classes_), kLeastProbesOfClass,
                                     kMostProbesOfClass);
    for (double& rows : chance) rows = wanted / std::max(rows, 1.0);
    for (std::size_t i = 0; i < sample_.labeled(); ++i) {
      if (uniform(kProbeSeed, sample_.all().place_of(i)) < chance[class_of(i)])
        own_probes_.push_back(i);
    }
    probe_classes_ = at_probes([this](std::size_t i) { return class_of(i); });
  }

  /// key_of(position) for the probes of every process.
  template <class KeyOf>
  std::vector<Key> at_probes(const KeyOf& key_of) const {
    std::vector<Key> own, all;
    for (std::size_t i : own_probes_) own.push_back(key_of(i));
    for (const auto& [theirs] : sample_.peers().gather(own))
      all.insert(all.end(), theirs.begin(), theirs.end());
    return all;
  }

  /// For each probe: how many rows have its key, itself included.
  template <class KeyOf>
  std::vector<double> matches(const KeyOf& key_of) const {
    const std::vector<Key> sought = at_probes(key_of);
    KeyIndex index(16 * sought.size());  // so that nearly every look-up ends at once
    for (Key key : sought) index.add(key);
    std::vector<double> rows =
        sum_ranges(team_, sample_.labeled(), index.keys().size(),
                   [&](std::size_t first, std::size_t end, double* sums) {
                     for (std::size_t i = first; i < end; ++i) {
                       if (const int found = index.find(key_of(i)); found >= 0) ++sums[found];
                     }
                   });
    sample_.peers().sum(rows);
    std::vector<double> counts;
    for (Key key : sought) counts.push_back(rows[index.find(key)]);
    return counts;
  }

  Buffer<Key> keys_of(std::size_t first, std::size_t end) const {
    return row_keys(team_, sample_, {columns_.data() + first, columns_.data() + end},
                    sample_.labeled());
  }

  /// The mean of value(probe) in each class.
  template <class Value>
  std::vector<double> class_means(const Value& value) const {
    std::vector<double> sums(classes_, 0.0), probes(classes_, 0.0);
    for (std::size_t p = 0; p < probe_classes_.size(); ++p)
      sums[probe_classes_[p]] += value(p), ++probes[probe_classes_[p]];
    for (std::size_t k = 0; k < classes_; ++k) sums[k] /= std::max(probes[k], 1.0);
    return sums;
  }

  /// Whether enough rows to matter agree with another in the target and the first few columns.
  bool repeats_in(std::size_t columns) {
    keys_ = keys_of(0, columns);
    each_range(team_, keys_.size(), [this](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) keys_[i] += target_key(i);
    });
    const auto key_of = [this](std::size_t i) { return keys_[i]; };
    const std::vector<Key> keys = at_probes(key_of);
    counts_ = matches(key_of);
    std::vector<std::set<Key>> kinds(classes_);
    for (std::size_t p = 0; p < keys.size(); ++p) {
      if (counts_[p] > 1) kinds[probe_classes_[p]].insert(keys[p]);
    }
    repeated_ = class_means([this](std::size_t p) { return counts_[p] > 1; });
    repeated_kinds_ = 0;
    bool any = false;
    for (std::size_t k = 0; k < classes_; ++k) {
      repeated_kinds_ += kinds[k].size();
      // A few columns may take few values, so only the whole row must repeat in many kinds.
      if (repeated_[k] < kLeastShare ||
          (columns == columns_.size() && kinds[k].size() < kLeastRepeated))
        repeated_[k] = 0;
      any |= repeated_[k] > 0;
    }
    return any;
  }

  /// In each class: how many equal rows chance gives for each that there is, going by one part.
  template <class KeyOf>
  std::vector<double> chance_by(const KeyOf& part) const {
    const std::vector<double> in_part = matches(part),
                              in_rest = matches([&](std::size_t i) { return keys_[i] - part(i); });
    const auto rows = static_cast<double>(sample_.all().labeled());
    return class_means([&](std::size_t p) {
      const double odds = (in_part[p] - 1) / std::max(rows - in_part[p], 1.0);
      return (in_rest[p] - counts_[p]) * odds / std::max(counts_[p] - 1, 1.0);
    });
  }

  bool beyond_chance() const {
    std::vector<double> chance = chance_by([this](std::size_t i) { return target_key(i); });
    const std::size_t width = columns_.size(), parts = std::min(width, kMostParts);
    for (std::size_t part = 0; part <= parts; ++part) {
      bool evident = false;
      for (std::size_t k = 0; k < classes_; ++k) evident |= chance[k] < kMostChance * repeated_[k];
      if (!evident || *std::max_element(chance.begin(), chance.end()) > kMostChance) return false;
      if (part == parts) break;
      const Buffer<Key> keys = keys_of(part * width / parts, (part + 1) * width / parts);
      const std::vector<double> own = chance_by([&keys](std::size_t i) { return keys[i]; });
      for (std::size_t k = 0; k < classes_; ++k) chance[k] = std::max(chance[k], own[k]);
    }
    return true;
  }

  /// Counts with a common factor show copies, however common chance agreement is.
  bool whole_table_repeated() const {
    std::size_t factor = 0, most = 0;
    for (double count : counts_) {
      factor = std::gcd(factor, static_cast<std::size_t>(count));
      most = std::max(most, static_cast<std::size_t>(count));
    }
    if (factor < 2 || repeated_kinds_ < kLeastForFactor) return false;
    if (factor == most) return true;
    fail("The table seems to hold each of its rows ", factor,
         " times, and a certificate must count each once. ",
         "Some rows also agree by chance, so the copies cannot be told apart. Drop them, or say "
         "with unit= which rows belong together.");
  }

  Team& team_;
  const Sample& sample_;
  std::size_t classes_;
  std::vector<KeyColumn> columns_;
  std::vector<std::size_t> own_probes_;
  std::vector<Key> probe_classes_;
  // Of the last call to repeats_in:
  Buffer<Key> keys_;
  std::vector<double> counts_;    // of the rows equal to each probe
  std::vector<double> repeated_;  // the share of each class that repeats, or 0 if too few do
  std::size_t repeated_kinds_ = 0;
};

}  // namespace

std::optional<Dataset> with_copies_as_units(const Sample& sample, const Task& task,
                                            const std::vector<std::size_t>& columns) {
  if (sample.data().unit) return {};
  std::optional<Buffer<Key>> keys;
  sample.with_team([&](Team& team) { keys = CopyTest(team, sample, task, columns).run(); });
  if (!keys) return {};
  Dataset data = sample.data();
  const auto ids = std::make_shared<std::vector<double>>(data.table.rows, kNaN);
  for (std::size_t i = 0; i < keys->size(); ++i) (*ids)[sample.row(i)] = uniform((*keys)[i], 0);
  data.table.add_numbers(kCopiesColumn, ids->data()).owner = ids;
  data.unit = kCopiesColumn;
  return data;
}

}  // namespace dualfit::detail
