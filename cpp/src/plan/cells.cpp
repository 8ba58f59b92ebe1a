#include "plan/cells.hpp"

#include <cmath>
#include <cstring>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "data/encoding.hpp"
#include "plan/grammar.hpp"
#include "plan/kinds.hpp"
#include "plan/renumber.hpp"
#include "plan/two_values.hpp"

namespace dualfit::detail {
namespace {

/// A column as a code for each position, -1 being missing, and the value of each code.
struct Coded {
  Buffer<int> codes;
  std::vector<Value> values;
};

/// A column's conditions of one kind, which cut its values into parts. Those depend on the
/// conditions alone, so every process numbers them alike.
struct Split {
  std::vector<Condition> conditions;
  std::vector<std::vector<int>> parts;  ///< that meet each condition
  std::vector<int> part_of;             ///< each cell, or -1
  int count = 0;
};

class Partitioner {
 public:
  Partitioner(Team& team, const Sample& sample, const Task& task, Purpose purpose)
      : team_(team),
        sample_(sample),
        table_(sample.table()),
        task_(task),
        index_(table_),
        strict_(purpose == Purpose::training) {
    for (const Column& column : table_.columns) {
      if (column.sensitive) out_.cells.sensitive.push_back(column.name);
    }
    out_.cell_of.resize(sample.size());
    const auto label = [&sample, regression = task.classes.empty()](std::size_t i) {
      return i >= sample.labeled() ? -1 : regression ? 0 : static_cast<int>(sample.target(i));
    };
    refine(label, out_.cells.labels);
  }

  void add(const Measure& measure) {
    for (const Condition& condition : measure.conditions) add_condition(condition);
    const bool implied = measure.groups.empty() && compares_groups(measure);
    if (implied && out_.cells.sensitive.empty()) {
      fail(dualfit::to_string(measure),
           " needs groups. Name a column with by=, or pass sensitive_features.");
    }
    for (const std::string& column : implied ? out_.cells.sensitive : measure.groups)
      add_grouping(column);
    if (!measure.views.empty() && !kind_is(measure, Kind::of_weights))
      check_views(sample_, index_.find(measure.column, "a counterfactual names"), measure,
                  strict_ ? Purpose::training : Purpose::evaluation);
    const LossType* type = find_loss(measure.name, LossType::classifier);
    if (type && type->is(LossType::reference) && !task_.classes.empty())
      add_reference(measure.column);
  }

  Partition finish() {
    for (auto& [key, split] : splits_)
      key.second ? split_between(key.first, split) : split_among(key.first, split);
    const auto add_rows = [this](std::size_t first, std::size_t end, double* sums) {
      for (std::size_t i = first; i < end; ++i) {
        sums[out_.cell_of[i]] += sample_.weight(i);
        ++sums[count_ + out_.cell_of[i]];
      }
    };
    const std::vector<double> sums = sum_ranges(team_, sample_.size(), 2 * count_, add_rows);
    out_.cells.weights.assign(sums.begin(), sums.begin() + count_);
    out_.cells.rows.assign(sums.begin() + count_, sums.end());
    if (!sample_.peers().alone()) pool_cells();
    for (const auto& [key, split] : splits_) mark_cells(split);
    return std::move(out_);
  }

 private:
  /// For a column that the model need not see.
  std::size_t find_named(const std::string& name, const char* use) const {
    try {
      return index_.find(name, use);
    } catch (const Error& error) {
      fail(error.what(), " If it is no column of X, pass it by name in sensitive_features.");
    }
  }

  /// Replaces this process's cells by those of all, which are known by their codes.
  void pool_cells() {
    Cells& cells = out_.cells;
    std::vector<std::vector<int>> own(count_);
    for (std::vector<int>* per_cell : tracked_) {
      for (int cell = 0; cell < count_; ++cell) own[cell].push_back((*per_cell)[cell]);
      per_cell->clear();
    }
    std::map<std::vector<int>, int> numbers;
    for (const auto& [keys, weights, rows] : sample_.peers().gather(
             own, std::exchange(cells.weights, {}), std::exchange(cells.rows, {}))) {
      for (std::size_t cell = 0; cell < keys.size(); ++cell) {
        const auto [place, fresh] = numbers.try_emplace(keys[cell], count_of(numbers));
        if (fresh) {
          for (std::size_t t = 0; t < tracked_.size(); ++t) tracked_[t]->push_back(keys[cell][t]);
          cells.weights.push_back(0), cells.rows.push_back(0);
        }
        cells.weights[place->second] += weights[cell], cells.rows[place->second] += rows[cell];
      }
    }
    std::vector<int> renumbered;
    for (const std::vector<int>& key : own) renumbered.push_back(numbers[key]);
    each_range(team_, sample_.size(), [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) out_.cell_of[i] = renumbered[out_.cell_of[i]];
    });
  }

  /// Splits the cells by code_of(position), which is -1 or more, and keeps `per_cell` true from now
  /// on.
  template <class Code>
  void refine(const Code& code_of, std::vector<int>& per_cell) {
    std::vector<int> parents;
    const auto key = [code_of, cell_of = out_.cell_of.data(),
                      fresh = tracked_.empty()](std::size_t i) {
      return static_cast<std::uint64_t>(fresh ? 0 : cell_of[i]) << 32 |
             static_cast<std::uint32_t>(code_of(i) + 1);
    };
    renumber(team_, out_.cell_of, key, [&](const std::vector<std::uint64_t>& keys) {
      std::vector<int> numbers;
      for (std::uint64_t both : keys) {
        numbers.push_back(count_of(parents));
        parents.push_back(static_cast<int>(both >> 32));
        per_cell.push_back(static_cast<int>(both & 0xffffffffU) - 1);
      }
      return numbers;
    });
    for (std::vector<int>* earlier : tracked_) {
      std::vector<int> split;
      for (int parent : parents) split.push_back((*earlier)[parent]);
      *earlier = std::move(split);
    }
    tracked_.push_back(&per_cell);
    count_ = count_of(parents);
  }

  /// Codes only the values that occur.
  Coded code(std::size_t column) const {
    const Column& source = table_.columns[column];
    Coded coded{Buffer<int>(sample_.size()), {}};
    const bool text = source.kind == Column::Kind::text;
    constexpr std::uint64_t kMissing = UINT64_MAX;
    // A level's key is its code, and a number's is its bits.
    const auto key = [this, text, column, codes = source.codes](std::size_t i) -> std::uint64_t {
      if (text) return static_cast<std::int64_t>(std::max(codes[sample_.row(i)], -1));
      const double number = number_at(table_, column, sample_.row(i)) + 0.0;
      std::uint64_t bits = kMissing;
      if (!std::isnan(number)) std::memcpy(&bits, &number, sizeof bits);
      return bits;
    };
    renumber(team_, coded.codes, key, [&](const std::vector<std::uint64_t>& keys) {
      std::vector<int> numbers(keys.size(), -1);
      std::map<std::string, int> by_level;  // two codes may spell one level
      for (std::size_t k = 0; k < keys.size() && keys[k] != kMissing; ++k) {
        const int next = count_of(coded.values);
        numbers[k] = text ? by_level.try_emplace(source.levels[keys[k]], next).first->second : next;
        double number = 0;
        std::memcpy(&number, &keys[k], sizeof number);
        if (numbers[k] == next)
          coded.values.push_back(text ? Value(source.levels[keys[k]]) : Value(number));
      }
      return numbers;
    });
    return coded;
  }

  void add_grouping(const std::string& name) {
    if (out_.cells.groupings.count(name)) return;
    Coded coded = code(find_named(name, "`by` names"));
    std::vector<std::string> own_levels, own_literals, sorted;
    for (const Value& value : coded.values) {
      if (const auto number = as_number(value);
          number && (*number != std::floor(*number) || std::isinf(*number))) {
        fail("Column ", quote(name), " holds continuous numbers, such as ", *number,
             ", so it cannot name groups. ", "Cut it into bands first, or use where={", quote(name),
             ": between(lo, hi)}.");
      }
      own_levels.push_back(level_text(value)), own_literals.push_back(literal(value));
    }
    std::map<std::string, std::string> literals;
    for (const auto& [levels, spelt] : sample_.peers().gather(own_levels, own_literals)) {
      for (std::size_t i = 0; i < levels.size(); ++i) literals.emplace(levels[i], spelt[i]);
    }
    if (strict_) check_group_count({name}, literals.size(), sample_.all().size());
    for (const auto& [level, spelt] : literals) sorted.push_back(level);
    sort_levels(sorted);
    Grouping& grouping = out_.cells.groupings[name];
    std::map<std::string, int> ranks;
    for (const std::string& level : sorted) {
      ranks[level] = count_of(grouping.levels);
      grouping.levels.push_back(literals[level]);
    }
    std::vector<int> rank = {-1};  // for "missing", and then each code
    for (const std::string& level : own_levels) rank.push_back(ranks[level]);
    refine([codes = coded.codes.data(),
            rank = rank.data()](std::size_t i) { return rank[codes[i] + 1]; },
           grouping.codes);
  }

  /// Splits the cells at every end of a column's intervals, in one pass however many there are.
  void split_between(std::size_t column, Split& split) {
    if (table_.columns[column].kind == Column::Kind::text) {
      fail("Column ", quote(split.conditions[0].column),
           " holds text, so between() cannot apply. List its levels.");
    }
    const auto held = [&](double end) { return as_held(table_, column, end); };
    std::vector<double> ends;
    for (const Condition& one : split.conditions)
      ends.insert(ends.end(), {held(one.between->first), held(one.between->second)});
    std::sort(ends.begin(), ends.end());
    const auto part = [&](double number) {
      return std::isnan(number)
                 ? -1
                 : static_cast<int>(std::upper_bound(ends.begin(), ends.end(), number) -
                                    ends.begin());
    };
    for (const Condition& one : split.conditions) {
      std::vector<int>& parts = split.parts.emplace_back();
      for (int k = part(held(one.between->first)); k < part(held(one.between->second)); ++k)
        parts.push_back(k);
    }
    split.count = count_of(ends) + 1;
    refine([&](std::size_t i) { return part(number_at(table_, column, sample_.row(i))); },
           split.part_of);
  }

  /// Likewise, by the levels that are named.
  void split_among(std::size_t column, Split& split) {
    const Column& source = table_.columns[column];

    const Coded coded = code(column);
    std::vector<std::string> levels;
    for (const Value& value : coded.values) levels.push_back(level_text(value));
    const std::set<std::string> held(levels.begin(), levels.end());
    std::map<std::string, int> named;
    for (const Condition& condition : split.conditions) {
      std::vector<int>& parts = split.parts.emplace_back();
      for (const Value& value : condition.values) {
        std::string wanted = level_text(value);
        if (const auto number = as_number(value); number && source.kind != Column::Kind::text)
          wanted = number_text(as_held(table_, column, *number));
        parts.push_back(named.try_emplace(wanted, count_of(named)).first->second);
        if (!strict_) continue;
        auto holders = static_cast<double>(held.count(wanted));
        sample_.peers().sum(&holders, 1);
        if (holders > 0) continue;
        sort_levels(levels);
        fail("Column ", quote(condition.column), " has no level ", literal(value), ". ",
             suggest(wanted, levels));
      }
    }
    std::vector<int> part = {-1};  // for "missing", and then each code
    for (const std::string& level : levels) part.push_back(named.count(level) ? named[level] : -1);
    split.count = count_of(named);
    refine([&](std::size_t i) { return part[coded.codes[i] + 1]; }, split.part_of);
  }

  void add_condition(const Condition& condition) {
    if (!out_.cells.conditions.try_emplace(to_string(condition)).second) return;
    splits_[{find_named(condition.column, "`where` names"), !!condition.between}]
        .conditions.push_back(condition);
  }

  void mark_cells(const Split& split) {
    std::vector<std::vector<int>> cells(split.count);
    for (int cell = 0; cell < count_of(split.part_of); ++cell) {
      if (split.part_of[cell] >= 0) cells[split.part_of[cell]].push_back(cell);
    }
    for (std::size_t c = 0; c < split.conditions.size(); ++c) {
      std::vector<int>& meeting = out_.cells.conditions[to_string(split.conditions[c])];
      for (const int part : split.parts[c])
        meeting.insert(meeting.end(), cells[part].begin(), cells[part].end());
      std::sort(meeting.begin(), meeting.end());
      meeting.erase(std::unique(meeting.begin(), meeting.end()), meeting.end());
    }
  }

  void add_reference(const std::string& name) {
    std::vector<std::string>& known = out_.cells.references;
    if (std::find(known.begin(), known.end(), name) != known.end()) return;
    const Coded coded = code(index_.find(name, "churn names"));
    std::vector<int> classes;
    for (const Value& value : coded.values) {
      classes.push_back(find_class(task_, value));
      if (classes.back() < 0)
        refuse_class(task_, value, concat("Column ", quote(name), ", of earlier decisions, has"));
    }
    std::vector<double>& reference = out_.references.emplace_back(sample_.size());
    each_range(team_, sample_.size(), [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) {
        if (coded.codes[i] < 0) {
          fail("Column ", ColumnAt{name}, " has no earlier decision in ", RowAt{sample_.row(i)},
               ". Fill it in, or drop the row.");
        }
        reference[i] = classes[coded.codes[i]];
      }
    });
    known.push_back(name);
  }

  Team& team_;
  const Sample& sample_;
  const Table& table_;
  const Task& task_;
  const ColumnIndex index_;
  bool strict_;
  Partition out_;
  int count_ = 1;
  std::map<std::pair<std::size_t, bool>, Split> splits_;  // by column, and whether of intervals
  std::vector<std::vector<int>*> tracked_;
};

}  // namespace

Partition partition_rows(const Sample& sample, const Task& task,
                         const std::vector<const Measure*>& measures, Purpose purpose) {
  Partition partition;
  sample.with_team([&](Team& team) {
    Partitioner partitioner(team, sample, task, purpose);
    for (const Measure* measure : measures)
      each_measure(*measure, [&](const Measure& m) { partitioner.add(m); });
    partition = partitioner.finish();
  });
  return partition;
}

int find_class(const Task& task, const Value& label) {
  for (int k = 0; k < count_of(task.classes); ++k) {
    const Value& known = task.classes[k];
    if (level_text(known) == level_text(label) ||
        (as_number(known) && as_number(known) == as_number(label)))
      return k;
  }
  return -1;
}

void refuse_class(const Task& task, const Value& label, const std::string& argument) {
  std::vector<std::string> names;
  for (const Value& known : task.classes) names.push_back(level_text(known));
  fail(argument, " ", literal(label), ", which is not a class of y. ",
       suggest(level_text(label), names));
}

void check_group_count(const std::vector<std::string>& columns, std::size_t groups,
                       std::size_t rows) {
  if (groups <= std::max<std::size_t>(20, rows / 5)) return;
  fail("Grouping by ", some_of(columns), " gives ", groups, " groups in ", rows,
       " rows, like an identifier. ",
       "Group by something coarser: merge rare levels, or cut numbers into bands.");
}

}  // namespace dualfit::detail
