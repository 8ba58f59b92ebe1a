#include "data/levels.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/fold.hpp"
#include "base/ranges.hpp"
#include "base/text.hpp"
#include "data/written.hpp"

namespace dualfit::detail {
namespace {

/// By default, a column with more levels than this pools those with fewer rows than that.
constexpr std::size_t kManyLevels = 50, kFewRows = 10;
/// A text column with this share of numbers is taken for a numeric one with a stray word in it.
constexpr double kNumericShare = 0.8;
/// A few amounts, such as doses, do as well as levels.
constexpr std::size_t kManyAmounts = 20;
/// Above this, different whole numbers share a double.
constexpr double kExactWhole = 0x1p53;

struct Usage {
  double weight = 0;
  std::size_t rows = 0;
};

/// A column's values in every process.
struct Census {
  std::map<std::string, Usage> levels;
  Usage missing;
  bool categorical = false;
};

/// A file cannot tell empty text from a missing value, so no model does.
bool is_blank(std::string_view text) { return text.find_first_not_of(' ') == text.npos; }

Census take_census(Team& team, const Sample& sample, const Column& source) {
  const std::size_t slots = source.levels.size() + 1;  // "missing" comes first
  std::vector<double> weights = sum_ranges(
      team, sample.labeled(), 2 * slots, [&](std::size_t first, std::size_t end, double* sums) {
        for (std::size_t i = first; i < end; ++i) {
          const std::int32_t slot = std::max(source.codes[sample.row(i)] + 1, 0);
          sums[slot] += sample.weight(i);
          ++sums[slots + slot];
        }
      });
  const std::vector<std::size_t> counts(weights.begin() + static_cast<std::ptrdiff_t>(slots),
                                        weights.end());
  weights.resize(slots);
  Census census;
  for (const auto& [levels, their_weights, their_counts, as_categories] :
       sample.peers().gather(source.levels, weights, counts, source.categorical)) {
    census.categorical |= as_categories;
    for (std::size_t slot = 0; slot < their_counts.size(); ++slot) {
      if (their_counts[slot] == 0) continue;
      const bool missing = slot == 0 || is_blank(levels[slot - 1]);
      Usage& usage = missing ? census.missing : census.levels[levels[slot - 1]];
      usage.weight += their_weights[slot], usage.rows += their_counts[slot];
    }
  }
  return census;
}

void refuse_stray_word(const Sample& sample, const Column& source, const Census& census) {
  std::size_t numbers = 0, words = 0;
  for (const auto& [level, usage] : census.levels)
    (parse_number(level) ? numbers : words) += usage.rows;
  if (static_cast<double>(numbers) < kNumericShare * static_cast<double>(numbers + words)) return;
  for (std::size_t i = 0; words > 0 && i < sample.labeled(); ++i) {
    const std::int32_t code = source.codes[sample.row(i)];
    if (code < 0 || parse_number(source.levels[code]) || is_blank(source.levels[code])) continue;
    fail("Column ", ColumnAt{source.name}, " is nearly all numbers, but has ",
         quote(source.levels[code]), " in ", RowAt{sample.row(i)},
         ". Correct that value or mark it as missing; if the column ",
         "really holds categories, give it a categorical type.");
  }
}

/// Whole numbers may be codes, but fractions and amounts of money hardly are.
void refuse_amounts(const Column& source, const Census& census) {
  if (census.levels.size() <= kManyAmounts) return;
  std::string scratch, example;
  for (const auto& [level, usage] : census.levels) {
    const Written written = read_written(level, scratch);
    if (written.kind == Written::word) return;
    const bool amount = written.kind >= Written::point || !written.symbol.empty();
    if (amount && example.empty()) example = level;
  }
  if (example.empty()) return;
  fail("Column ", ColumnAt{source.name}, " holds numbers as text, such as ", quote(example),
       ". Turn them into numbers; if the column really holds categories, give it a categorical "
       "type.");
}

/// The levels that only rows without a weight or a label have, such as those of a hold-out.
std::vector<std::string> untrained_levels(const Sample& sample, const Column& source,
                                          const Census& census) {
  std::vector<bool> occurs(source.levels.size(), false);
  for (std::size_t r = 0, rows = sample.table().rows; r < rows && sample.labeled() < rows; ++r) {
    if (source.codes[r] >= 0) occurs[source.codes[r]] = true;
  }
  std::vector<std::string> own;
  for (std::size_t k = 0; k < occurs.size(); ++k) {
    const std::string& level = source.levels[k];
    if (occurs[k] && !is_blank(level) && !census.levels.count(level)) own.push_back(level);
  }
  std::set<std::string> all;
  for (const auto& [theirs] : sample.peers().gather(own)) all.insert(theirs.begin(), theirs.end());
  return {all.begin(), all.end()};
}

std::optional<double> number_of(std::string_view key) {
  return key == "true" ? 1.0 : key == "false" ? 0.0 : parse_number(key);
}

/// As programs write numbers: 1, 1.0 and 1.5, but not the codes 01, 1.10 and 1e5.
bool is_usual_spelling(std::string_view key) {
  if (key == "true" || key == "false") return true;
  if (key[0] == '-') key.remove_prefix(1);
  const std::size_t point = std::min(key.find('.'), key.size());
  return key.find_first_not_of("0123456789.") == key.npos && (key[0] != '0' || point == 1) &&
         (point == key.size() || key.back() != '0' || point + 2 == key.size());
}

template <class Map, class Key>
void add(Map& places, const Key& key, int category) {
  const auto [place, fresh] = places.try_emplace(key, category);
  if (!fresh && category >= 0) place->second = LevelIndex::kAmbiguous;
}

}  // namespace

std::size_t learn_levels(Team& team, const Sample& sample, const Column& source,
                         const EncodingRules& rules, ColumnTransform& column) {
  const Census census = take_census(team, sample, source);
  if (!census.categorical)
    refuse_stray_word(sample, source, census), refuse_amounts(source, census);
  const std::size_t least = rules.min_level_rows                 ? *rules.min_level_rows
                            : census.levels.size() > kManyLevels ? kFewRows
                                                                 : 1;
  column.text = true;
  for (const auto& [level, usage] : census.levels) {
    if (usage.rows >= least) column.levels.push_back(level);
  }
  sort_levels(column.levels);
  column.missing_feature = census.missing.rows > 0;
  // A rare value that is another spelling of a common one needs no pool.
  LevelIndex index(column);
  column.pooled = std::any_of(census.levels.begin(), census.levels.end(),
                              [&index](const auto& entry) { return index.find(entry.first) < 0; });
  column.shares.assign(column.categories(), 0.0);
  if (column.missing_feature) column.shares.back() = census.missing.weight;
  for (const auto& [level, usage] : census.levels) column.shares[index.find(level)] += usage.weight;
  for (double& share : column.shares) share /= sample.all_weight();
  const std::vector<Column>& all = sample.table().columns;
  const bool sensitive = std::any_of(all.begin(), all.end(), [&](const Column& other) {
    return other.sensitive && other.name == column.name;
  });
  if (!column.pooled && rules.closed(column.name, sensitive))
    column.tolerated = untrained_levels(sample, source, census);
  return census.levels.size();
}

LevelIndex::LevelIndex(const ColumnTransform& column) : column_(&column) {
  exact_.reserve(column.levels.size());
  for (const std::string& level : column.levels) exact_.emplace(level, count_of(exact_));
  if (!column.tolerated) return;
  for (const std::string& level : *column.tolerated) exact_.emplace(level, kUnseen);
}

void LevelIndex::prepare() {
  if (longest_ > 0) return;
  longest_ = kLongestNumber;
  const auto add_all = [this](const std::vector<std::string>& levels) {
    for (const std::string& level : levels) {
      fold(level, key_);
      longest_ = std::max(longest_, key_.size());
      add(by_key_, key_, exact_[level]);
      if (const auto number = number_of(key_)) add(by_number_, *number, exact_[level]);
    }
  };
  add_all(column_->levels);
  if (column_->tolerated) add_all(*column_->tolerated);
  // Databases and data frames turn a column of yes and no into Booleans.
  for (const auto& [no, yes] : {std::pair{"no", "yes"}, {"n", "y"}, {"f", "t"}}) {
    if (column_->levels.size() != 2 || !by_key_.count(no) || !by_key_.count(yes)) continue;
    by_number_.try_emplace(0, by_key_.at(no)), by_number_.try_emplace(1, by_key_.at(yes));
  }
  key_.reserve(longest_ + kFoldSlack);
}

int LevelIndex::or_pooled(int stranger) const {
  return column_->pooled ? count_of(column_->levels) : stranger;
}

int LevelIndex::missing() const {
  return column_->missing_feature ? column_->categories() - 1 : or_pooled(kUnseen);
}

int LevelIndex::find(std::string_view text) {
  if (const auto found = exact_.find(text); found != exact_.end()) return found->second;
  if (is_blank(text)) return missing();
  prepare();
  fold(text, key_, longest_);
  if (const auto found = by_key_.find(key_); found != by_key_.end())
    return found->second == kAmbiguous ? or_pooled(kAmbiguous) : found->second;
  if (means_missing(key_) && column_->missing_feature) return missing();
  const auto number = number_of(key_);
  const bool plain = number && std::abs(*number) < kExactWhole && is_usual_spelling(key_);
  const int category = plain ? find(*number) : column_->tolerated ? kRefused : kUnseen;
  return category < 0 ? or_pooled(category) : category;
}

int LevelIndex::find(double number) const {
  if (std::isnan(number)) return missing();
  const auto found = by_number_.find(number);
  return found != by_number_.end() ? found->second
                                   : or_pooled(column_->tolerated ? kRefused : kUnseen);
}

void refuse_level(const ColumnTransform& column, const std::string& value, int stranger,
                  std::size_t row) {
  if (stranger == LevelIndex::kAmbiguous) {
    fail("Column ", ColumnAt{column.name}, " has ", value, " in ", RowAt{row},
         ", which could be more than one of its levels: ", some_of(column.levels),
         ". Write it exactly as in training, and as text.");
  }
  fail("Column ", ColumnAt{column.name}, " has ", value, " in ", RowAt{row},
       ", which training never saw, so the requirements say nothing of it. Its levels are ",
       some_of(column.levels), ". Use those, or fit with unseen='average'.");
}

}  // namespace dualfit::detail
