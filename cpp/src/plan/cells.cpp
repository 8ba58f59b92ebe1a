#include "plan/cells.hpp"

#include <cmath>
#include <cstring>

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

  void split_between(const Condition& condition, std::size_t column, std::vector<int>& meets) {
    if (table_.columns[column].kind == Column::Kind::text) {
      fail("Column ", quote(condition.column),
           " holds text, so between() cannot apply. List its levels.");
    }
    const auto inside = [&](std::size_t i) {
      const double number = number_at(table_, column, sample_.row(i));
      return number >= condition.between->first && number < condition.between->second;
    };
    refine(inside, meets);
  }

  void split_among(const Condition& condition, std::size_t column, std::vector<int>& meets) {
    const Column& source = table_.columns[column];
    const bool single =
        source.kind == Column::Kind::sparse ? table_.matrix->values.single : source.values.single;
    Coded coded = code(column);
    std::map<std::string, int> codes;
    std::vector<std::string> levels;
    for (const Value& value : coded.values) {
      levels.push_back(level_text(value));
      codes[levels.back()] = count_of(levels) - 1;
    }
    std::vector<int> chosen(levels.size() + 1, 0);
    for (const Value& value : condition.values) {
      std::string wanted = level_text(value);
      if (const auto number = as_number(value); number && source.kind != Column::Kind::text) {
        wanted = number_text(single ? static_cast<double>(static_cast<float>(*number)) : *number);
      }
      const auto found = codes.find(wanted);
      double holders = found != codes.end();
      if (holders > 0) chosen[found->second + 1] = 1;
      if (!strict_) continue;
      sample_.peers().sum(&holders, 1);
      if (holders == 0) {
        sort_levels(levels);
        fail("Column ", quote(condition.column), " has no level ", literal(value), ". ",
             suggest(wanted, levels));
      }
    }
    refine([&](std::size_t i) { return chosen[coded.codes[i] + 1]; }, meets);
  }

  void add_condition(const Condition& condition) {
    const std::string text = to_string(condition);
    if (out_.cells.conditions.count(text)) return;
    const std::size_t column = find_named(condition.column, "`where` names");
    std::vector<int>& meets = out_.cells.conditions[text];
    condition.between ? split_between(condition, column, meets)
                      : split_among(condition, column, meets);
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
