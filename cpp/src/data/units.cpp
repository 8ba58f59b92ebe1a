#include "data/units.hpp"

#include <cmath>

#include "base/random.hpp"
#include "base/text.hpp"

namespace dualfit::detail {
namespace {

/// Processes compare keys in rounds of about this many, so that none has to hold them all.
constexpr std::size_t kKeysPerRound = 1 << 20;

bool is_missing(const Table& table, std::size_t column, std::size_t row) {
  const Column& source = table.columns[column];
  return source.kind == Column::Kind::text ? source.codes[row] < 0
                                           : std::isnan(number_at(table, column, row));
}

}  // namespace

Units::Units(const Sample& sample, const Buffer<Key>& keys) : sample_(sample), of_(keys.size()) {
  KeyIndex index(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    of_[i] = index.add(keys[i]);
    if (of_[i] == count_of(leads_)) leads_.push_back(i);
  }
  if (sample.peers().alone()) {
    total_ = count();
  } else {
    find_spread(index.keys());
  }
}

void Units::find_spread(const std::vector<Key>& keys) {
  std::vector<std::vector<int>> rounds(divide_up(sample_.all().size(), kKeysPerRound));
  for (int unit = 0; unit < count_of(keys); ++unit)
    rounds[mix(keys[unit], 0) % rounds.size()].push_back(unit);
  for (const std::vector<int>& units : rounds) {
    std::vector<Key> own_keys;
    std::vector<std::size_t> own_places;
    for (int unit : units)
      own_keys.push_back(keys[unit]), own_places.push_back(sample_.all().place_of(leads_[unit]));
    const auto gathered = sample_.peers().gather(own_keys, own_places);
    std::size_t most = 0;
    for (const auto& [their_keys, places] : gathered) most += their_keys.size();

    KeyIndex index(most);
    std::vector<std::size_t> first_place(most, SIZE_MAX), number(most, SIZE_MAX);
    for (const auto& [their_keys, places] : gathered) {
      for (std::size_t i = 0; i < their_keys.size(); ++i) {
        const int k = index.add(their_keys[i]);
        if (first_place[k] != SIZE_MAX && number[k] == SIZE_MAX) number[k] = all_spread_++;
        first_place[k] = std::min(first_place[k], places[i]);
      }
    }
    total_ += index.keys().size();
    for (std::size_t i = 0; i < units.size(); ++i) {
      const int k = index.find(own_keys[i]);
      if (number[k] != SIZE_MAX) spread_.emplace_back(units[i], number[k]);
      if (first_place[k] != own_places[i]) leads_[units[i]] = SIZE_MAX;
    }
  }
}

void Units::pool(std::vector<double>& sums) const {
  if (all_spread_ == 0) return;
  std::vector<double> all(all_spread_, 0.0);
  for (const auto& [unit, number] : spread_) all[number] = sums[unit];
  sample_.peers().sum(all);
  for (const auto& [unit, number] : spread_) sums[unit] = all[number];
}

std::optional<Buffer<Key>> unit_keys(const Sample& sample) {
  if (!sample.data().unit) return {};
  const std::string& name = *sample.data().unit;
  const std::size_t column = ColumnIndex(sample.table()).find(name, "`unit` names");
  Buffer<Key> keys;
  sample.with_team(
      [&](Team& team) { keys = row_keys(team, sample, {{column, 0}}, sample.size()); });
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!is_missing(sample.table(), column, sample.row(i))) continue;
    if (i < sample.labeled()) {
      fail("The unit is missing in ", RowAt{sample.row(i)},
           ". Say who or what that row belongs to, or drop it.");
    }
    keys[i] = mix(keys[i], sample.all().place_of(i));  // an unlabelled row may stand alone
  }
  if (Units(sample, keys).total() == sample.all().size()) return {};
  return keys;
}

}  // namespace dualfit::detail
