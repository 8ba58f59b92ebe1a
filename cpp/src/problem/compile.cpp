#include "problem/compile.hpp"

#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "problem/grammar.hpp"
#include "problem/means.hpp"

namespace dualfit::detail {
namespace {

/// Nothing, where a mean would have no rows.
using Maybe = std::optional<Expression>;

struct Group {
  std::string name;
  CellList cells;
};

void note_once(std::vector<std::string>& list, const std::string& text) {
  if (std::find(list.begin(), list.end(), text) == list.end()) list.push_back(text);
}

Expression maximum_of(std::vector<Expression> pieces) {
  if (pieces.size() == 1) return std::move(pieces[0]);
  return {{}, {{1, std::move(pieces)}}};
}

class Compiler {
 public:
  Compiler(const Task& task, const TargetSummary& targets, const Cells& cells, Purpose purpose)
      : task_(task),
        cells_(cells),
        strict_(purpose == Purpose::training),
        means_(plan_, task, targets, cells),
        all_(cells.rows.size()) {
    std::iota(all_.begin(), all_.end(), 0);
  }

  void set_objective(const Measure& objective) {
    Entry entry;
    entry.line.name = dualfit::to_string(objective);
    const Maybe value = build(objective, {all_, all_}, entry);
    if (!value && strict_) refuse_empty("The objective " + entry.line.name);
    plan_.objective = value.value_or(Expression{{kNaN, {}, {}}, {}});
    plan_.unit = plan_.unit_of(plan_.objective) > 0 ? plan_.unit_of(plan_.objective) : 1;
    warn_left_out(entry.line.name, entry.left_out);
    if (strict_ && has_rate(objective)) plan_.guide = means_.mean(default_objective(task_), all_);
  }

  void add(const Constraint& constraint, std::size_t place) {
    const std::string name = dualfit::to_string(constraint.measure);
    const std::vector<std::string> by = copies_by(constraint.measure);
    const std::size_t before = plan_.entries.size();
    std::vector<std::string> left_out;
    for (const Group& group : by.empty() ? std::vector<Group>{{"", all_}} : split(by, all_)) {
      Entry entry =
          make_entry(constraint, place, by.empty() ? name : concat(name, " [", group.name, "]"));
      if (fill(entry, constraint.measure, {all_, group.cells})) {
        plan_.entries.push_back(std::move(entry));
      } else if (!by.empty()) {
        left_out.push_back(group.name);
      } else {
        left_out = std::move(entry.left_out);
      }
    }
    if (plan_.entries.size() == before) {
      if (strict_)
        refuse_empty(left_out.empty() ? name : concat(name, ", in ", join(left_out, "; "), ","));
      plan_.entries.push_back(make_entry(constraint, place, name));
      plan_.entries.back().kind = Entry::Kind::empty;
    }
    warn_left_out(name, left_out);
  }

  Plan finish() {
    lower(plan_);
    return std::move(plan_);
  }

 private:
  /// The rows in view, and those among them in the group whose copy of a `by` is being built.
  struct Scope {
    CellList rows, group;
  };

  [[noreturn]] static void refuse_empty(const std::string& what) {
    fail(what,
         " has no rows to average over. Check its where and label, and that the data have rows of "
         "the class it needs.");
  }

  void warn_left_out(const std::string& name, const std::vector<std::string>& groups) {
    if (groups.empty()) return;
    const std::vector<std::string> shown(groups.begin(),
                                         groups.begin() + std::min(count_of(groups), 8));
    note_once(plan_.warnings,
              concat(name, " has no rows to average over in ", join(shown, "; "),
                     groups.size() > shown.size()
                         ? concat(" and ", groups.size() - shown.size(), " more groups")
                         : "",
                     ", so nothing is required or shown there."));
  }

  static Entry make_entry(const Constraint& constraint, std::size_t place, std::string name) {
    Entry entry;
    entry.line = {std::move(name), place, constraint.relation};
    entry.line.limit = constraint.limit;
    entry.rate = has_rate(constraint.measure);
    return entry;
  }

  bool fill(Entry& entry, const Measure& m, const Scope& scope) {
    means_.start_counting();
    if (m.name == "precision") {
      entry.kind = Entry::Kind::precision;
      const CellList rows = means_.labeled(narrow(m, scope).rows);
      if (rows.empty()) return false;
      for (const char* name : {"true_positives", "positive_rate"})
        entry.parts.push_back(*means_.mean(m, rows, name));
    } else if (m.name == "ratio") {
      entry.kind = Entry::Kind::ratio;
      for (const Expression& part : by_group(m, m.operands[0], narrow(m, scope).rows, entry)) {
        entry.parts.push_back(part.form);
      }
      if (entry.parts.empty()) return false;
      entry.unit = plan_.unit_of(entry.parts[0]);
    } else {
      Maybe value = build(m, scope, entry);
      if (!value) return false;
      entry.value = std::move(*value);
      entry.unit = plan_.unit_of(entry.value);
    }
    if (entry.unit == 0) entry.unit = 1;
    entry.line.rows = means_.fewest_rows();
    warn_left_out(entry.line.name, entry.left_out);
    return true;
  }

  Scope narrow(const Measure& m, const Scope& scope) const {
    const CellList group = means_.select(m, scope.group);
    return {m.groups.empty() || compares_groups(m) ? means_.select(m, scope.rows) : group, group};
  }

  Maybe build(const Measure& m, const Scope& outer, Entry& entry) {
    const Scope scope = narrow(m, outer);
    if (m.name == "sum") return sum(m, scope, entry);
    if (m.name == "gap") return gap(by_group(m, m.operands[0], scope.rows, entry));
    if (m.name == "deviation") return deviation(m, scope.rows, entry);
    if (compares_groups(m)) return shorthand(m, scope.rows, entry);
    const std::optional<Form> form =
        m.name == "cvar" ? means_.tail(m.operands[0], narrow(m.operands[0], scope).rows, m.number)
                         : means_.mean(m, scope.rows);
    return form ? Maybe({*form, {}}) : std::nullopt;
  }

  Maybe sum(const Measure& m, const Scope& scope, Entry& entry) {
    Expression total{{m.number, {}, {}}, {}};
    for (std::size_t i = 0; i < m.operands.size(); ++i) {
      const Maybe term = build(m.operands[i], scope, entry);
      if (!term) return {};
      total.add(*term, m.weights[i]);
    }
    return total;
  }

  /// `inner` in each of the groups that `m` compares.
  std::vector<Expression> by_group(const Measure& m, const Measure& inner, const CellList& rows,
                                   Entry& entry) {
    std::vector<Expression> values;
    for (const Group& group : split(m.groups.empty() ? cells_.sensitive : m.groups, rows)) {
      if (Maybe value = build(inner, {group.cells, group.cells}, entry)) {
        values.push_back(std::move(*value));
        entry.compared.push_back(group.name);
      } else {
        note_once(entry.left_out, group.name);
      }
    }
    if (values.size() == 1) {
      note_once(plan_.warnings, concat(dualfit::to_string(m),
                                       " has only one group to compare, so it is trivially met."));
    }
    return values;
  }

  static Maybe gap(std::vector<Expression> values) {
    if (values.size() < 2) return values.empty() ? Maybe() : Expression{};
    std::vector<Expression> negated(values.size());
    for (std::size_t g = 0; g < values.size(); ++g) negated[g].add(values[g], -1);
    return Expression{{}, {{1, std::move(negated)}, {1, std::move(values)}}};
  }

  Maybe deviation(const Measure& m, const CellList& rows, Entry& entry) {
    const Maybe overall = build(m.operands[0], {rows, rows}, entry);
    std::vector<Expression> distances;
    for (Expression& value : by_group(m, m.operands[0], rows, entry)) {
      value.add(*overall, -1);
      distances.push_back(value);
      distances.emplace_back().add(value, -1);
    }
    return distances.empty() ? Maybe() : maximum_of(std::move(distances));
  }

  /// With several classes and none named, the largest gap of any class.
  Maybe shorthand(const Measure& m, const CellList& rows, Entry& entry) {
    std::vector<std::optional<Value>> classes = {m.of_class};
    if (!m.of_class && task_.classes.size() > 2 && task_.positive < 0)
      classes.assign(task_.classes.begin(), task_.classes.end());
    std::vector<Expression> gaps;
    for (const std::optional<Value>& of : classes) {
      for (const std::string& name : shorthand_rates(m.name)) {
        Measure rate;
        rate.name = name;
        rate.of_class = of;
        if (Maybe one = gap(by_group(m, rate, rows, entry))) gaps.push_back(std::move(*one));
      }
    }
    return gaps.empty() ? Maybe() : maximum_of(std::move(gaps));
  }

  std::vector<Group> split(const std::vector<std::string>& by, const CellList& rows) {
    std::map<std::vector<int>, CellList> found;
    std::size_t missing = 0, total = 0;
    for (int cell : rows) {
      std::vector<int> codes;
      for (const std::string& column : by) codes.push_back(cells_.groupings.at(column).codes[cell]);
      if (std::count(codes.begin(), codes.end(), -1) > 0) {
        missing += cells_.rows[cell];
      } else {
        found[codes].push_back(cell);
      }
    }
    for (std::size_t count : cells_.rows) total += count;
    if (strict_) check_group_count(by, found.size(), total);
    if (missing > 0) {
      note_once(plan_.notes,
                concat(missing, missing == 1 ? " row has" : " rows have", " no group under ",
                       some_of(by), ": such rows count in the objective, and in no group."));
    }
    std::vector<Group> groups;
    for (auto& [codes, members] : found) {
      std::vector<std::string> parts;
      for (std::size_t j = 0; j < by.size(); ++j)
        parts.push_back(by[j] + "=" + cells_.groupings.at(by[j]).levels[codes[j]]);
      groups.push_back({join(parts), std::move(members)});
    }
    return groups;
  }

  const Task& task_;
  const Cells& cells_;
  bool strict_;
  Plan plan_;
  MeanMaker means_;
  CellList all_;
};

}  // namespace

Measure default_objective(const Task& task) {
  Measure measure;
  measure.name = task.classes.empty() ? "squared_error" : "log_loss";
  return measure;
}

Plan compile(const Measure& objective, const std::vector<Constraint>& constraints, const Task& task,
             const TargetSummary& targets, const Cells& cells, Purpose purpose) {
  Compiler compiler(task, targets, cells, purpose);
  compiler.set_objective(objective);
  for (std::size_t i = 0; i < constraints.size(); ++i) compiler.add(constraints[i], i);
  return compiler.finish();
}

}  // namespace dualfit::detail
