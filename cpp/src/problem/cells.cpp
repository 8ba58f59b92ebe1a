#include "problem/cells.hpp"

#include <cmath>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "data/encoding.hpp"
#include "problem/grammar.hpp"

namespace dualfit::detail {
namespace {

/// Whole numbers below this are coded by a table, which is several times as fast as hashing.
constexpr int kSmall = 1024;

/// A column as a code for each position, -1 being missing, and the value of each code.
struct Coded {
  std::vector<int> codes;
  std::vector<Value> values;
};

class Partitioner {
 public:
  Partitioner(const Sample& sample, const Task& task, Purpose purpose)
      : sample_(sample),
        table_(sample.table()),
        task_(task),
        index_(table_),
        strict_(purpose == Purpose::training) {
    for (const Column& column : table_.columns) {
      if (column.sensitive) out_.cells.sensitive.push_back(column.name);
    }
    out_.cell_of.assign(sample.size(), 0);
    std::vector<int> labels(sample.size(), -1);
    for (std::size_t i = 0; i < sample.labeled(); ++i) {
      labels[i] = task.classes.empty() ? 0 : static_cast<int>(sample.target(i));
    }
    refine(labels, std::max(count_of(task.classes), 1), out_.cells.labels);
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
    if (!measure.views.empty()) index_.find(measure.column, "a counterfactual names");
    if (measure.name == "churn" && !task_.classes.empty()) add_reference(measure.column);
  }

  Partition finish() {
    out_.cells.weights.assign(count_, 0.0);
    out_.cells.rows.assign(count_, 0);
    for (std::size_t i = 0; i < sample_.size(); ++i) {
      out_.cells.weights[out_.cell_of[i]] += sample_.weight(i);
      ++out_.cells.rows[out_.cell_of[i]];
    }
    if (!sample_.peers().alone()) pool_cells();
    return std::move(out_);
  }

 private:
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
    for (std::int32_t& cell : out_.cell_of) cell = renumbered[cell];
  }

  /// Splits the cells by a code from -1 to levels - 1, and keeps `per_cell` true from now on.
  void refine(const std::vector<int>& codes, int levels, std::vector<int>& per_cell) {
    const std::size_t keys = static_cast<std::size_t>(count_) * (levels + 1);
    std::vector<int> table(keys <= 4 * codes.size() + 64 ? keys : 0, 0), parents;
    std::unordered_map<std::size_t, int> hashed;
    for (std::size_t i = 0; i < codes.size(); ++i) {
      const std::size_t key =
          static_cast<std::size_t>(out_.cell_of[i]) * (levels + 1) + (codes[i] + 1);
      int& number = table.empty() ? hashed[key] : table[key];
      if (number == 0) {
        parents.push_back(out_.cell_of[i]);
        per_cell.push_back(codes[i]);
        number = count_of(parents);
      }
      out_.cell_of[i] = number - 1;
    }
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
    Coded coded{std::vector<int>(sample_.size(), -1), {}};
    std::vector<int> by_code(source.levels.size(), -1);
    std::map<std::string, int> by_level;
    std::unordered_map<double, int> by_number;
    std::vector<int> by_small(kSmall, -1);
    for (std::size_t i = 0; i < sample_.size(); ++i) {
      if (source.kind != Column::Kind::text) {
        const double number = number_at(table_, column, sample_.row(i));
        if (std::isnan(number)) continue;
        const bool small = number >= 0 && number < kSmall && number == static_cast<int>(number);
        int& known = small ? by_small[static_cast<int>(number)]
                           : by_number.try_emplace(number, -1).first->second;
        if (known < 0) known = count_of(coded.values), coded.values.emplace_back(number);
        coded.codes[i] = known;
      } else if (const std::int32_t raw = source.codes[sample_.row(i)]; raw >= 0) {
        if (by_code[raw] < 0) {
          const auto [place, fresh] =
              by_level.try_emplace(source.levels[raw], count_of(coded.values));
          if (fresh) coded.values.emplace_back(source.levels[raw]);
          by_code[raw] = place->second;
        }
        coded.codes[i] = by_code[raw];
      }
    }
    return coded;
  }

  void add_grouping(const std::string& name) {
    if (out_.cells.groupings.count(name)) return;
    Coded coded = code(index_.find(name, "`by` names"));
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
    std::vector<int> rank;
    for (const std::string& level : own_levels) rank.push_back(ranks[level]);
    for (int& c : coded.codes) c = c < 0 ? -1 : rank[c];
    refine(coded.codes, count_of(sorted), grouping.codes);
  }

  std::vector<int> rows_between(const Condition& condition, std::size_t column) const {
    if (table_.columns[column].kind == Column::Kind::text) {
      fail("Column ", quote(condition.column),
           " holds text, so between() cannot apply. List its levels.");
    }
    std::vector<int> meets(sample_.size());
    for (std::size_t i = 0; i < meets.size(); ++i) {
      const double number = number_at(table_, column, sample_.row(i));
      meets[i] = number >= condition.between->first && number < condition.between->second;
    }
    return meets;
  }

  std::vector<int> rows_among(const Condition& condition, std::size_t column) const {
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
    for (int& c : coded.codes) c = chosen[c + 1];
    return std::move(coded.codes);
  }

  void add_condition(const Condition& condition) {
    const std::string text = to_string(condition);
    if (out_.cells.conditions.count(text)) return;
    const std::size_t column = index_.find(condition.column, "`where` names");
    refine(condition.between ? rows_between(condition, column) : rows_among(condition, column), 2,
           out_.cells.conditions[text]);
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
    std::vector<double>& reference = out_.references.emplace_back();
    for (std::size_t i = 0; i < sample_.size(); ++i) {
      if (coded.codes[i] < 0) {
        fail("Column ", quote(name), " has no earlier decision in row ", sample_.row(i),
             ". Fill it in, or drop the row.");
      }
      reference.push_back(classes[coded.codes[i]]);
    }
    known.push_back(name);
  }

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
  Partitioner partitioner(sample, task, purpose);
  for (const Measure* measure : measures)
    each_measure(*measure, [&](const Measure& m) { partitioner.add(m); });
  return partitioner.finish();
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
