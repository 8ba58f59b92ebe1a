#include "audit/known_cells.hpp"

#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "data/encoding.hpp"

namespace dualfit::detail {
namespace {

template <class Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

}  // namespace

void KnownCells::merge(Partition& batch) {
  const Cells& own = batch.cells;
  if (rows_.empty()) {
    groupings_ = keys_of(own.groupings), conditions_ = keys_of(own.conditions);
    sensitive_ = own.sensitive, references_ = own.references;
  }
  if (groupings_ != keys_of(own.groupings) || conditions_ != keys_of(own.conditions)) {
    fail("Earlier batches were grouped by ", some_of(groupings_), ", and this one by ",
         some_of(keys_of(own.groupings)), ". Give each batch the same columns.");
  }
  using Traits = std::tuple<int, std::vector<int>, std::vector<std::string>>;
  std::map<Traits, int> numbers;
  for (int cell = 0; cell < count_of(rows_); ++cell)
    numbers[{labels_[cell], meets_[cell], levels_[cell]}] = cell;
  std::vector<int> renumbered;
  for (std::size_t cell = 0; cell < own.rows.size(); ++cell) {
    std::vector<int> meets;
    std::vector<std::string> levels;
    for (const auto& [text, each] : own.conditions)
      meets.push_back(std::binary_search(each.begin(), each.end(), static_cast<int>(cell)));
    for (const auto& [name, by] : own.groupings)
      levels.push_back(by.codes[cell] < 0 ? "" : by.levels[by.codes[cell]]);
    const auto [place, fresh] =
        numbers.try_emplace({own.labels[cell], meets, levels}, count_of(rows_));
    if (fresh)
      labels_.push_back(own.labels[cell]), meets_.push_back(meets), levels_.push_back(levels),
          rows_.push_back(0);
    rows_[place->second] += own.rows[cell];
    renumbered.push_back(place->second);
  }
  for (int& cell : batch.cell_of) cell = renumbered[cell];
  batch.cells = cells();
}

Cells KnownCells::cells() const {
  Cells all{{rows_.begin(), rows_.end()}, rows_, labels_, {}, {}, sensitive_, references_};
  for (std::size_t j = 0; j < conditions_.size(); ++j) {
    std::vector<int>& meeting = all.conditions[conditions_[j]];
    for (int cell = 0; cell < count_of(meets_); ++cell) {
      if (meets_[cell][j]) meeting.push_back(cell);
    }
  }
  for (std::size_t j = 0; j < groupings_.size(); ++j) {
    Grouping& grouping = all.groupings[groupings_[j]];
    std::map<std::string, int> codes = {{"", -1}};
    for (const std::vector<std::string>& levels : levels_) {
      if (codes.emplace(levels[j], 0).second) grouping.levels.push_back(levels[j]);
    }
    sort_levels(grouping.levels);
    for (int code = 0; code < count_of(grouping.levels); ++code)
      codes[grouping.levels[code]] = code;
    for (const std::vector<std::string>& levels : levels_)
      grouping.codes.push_back(codes[levels[j]]);
  }
  return all;
}

void transfer(Archive& a, KnownCells& x) {
  transfer_all(a, x.groupings_, x.conditions_, x.sensitive_, x.references_, x.labels_, x.meets_,
               x.levels_, x.rows_);
  const std::size_t cells = x.rows_.size();
  bool fits = x.labels_.size() == cells && x.meets_.size() == cells && x.levels_.size() == cells;
  for (const auto& meets : x.meets_) fits &= meets.size() == x.conditions_.size();
  for (const auto& levels : x.levels_) fits &= levels.size() == x.groupings_.size();
  if (!fits) a.refuse("has cells that do not match");
}

}  // namespace dualfit::detail
