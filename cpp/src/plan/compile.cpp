#include "plan/compile.hpp"

#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "plan/builder.hpp"
#include "plan/grammar.hpp"

namespace dualfit::detail {
namespace {

using Group = Builder::Group;

class Compiler {
 public:
  Compiler(const Task& task, const TargetSummary& targets, const Cells& cells, Purpose purpose,
           std::vector<std::string>* names)
      : task_(task),
        strict_(purpose == Purpose::training),
        builder_(plan_, task, targets, cells, purpose),
        all_(cells.rows.size()) {
    std::iota(all_.begin(), all_.end(), 0);
    builder_.means().names = names;
  }

  void set_objective(const Measure& objective) {
    Entry entry;
    entry.line.name = dualfit::to_string(objective);
    const Maybe value = builder_.build(objective, {all_, all_}, entry);
    if (!value && strict_) refuse_empty("The objective " + entry.line.name);
    plan_.objective = value.value_or(Expression{{kNaN, {}, {}}, {}});
    if (!entry.parts.empty()) {
      // weight * hits / below + number, with its first tangent where that quotient is a half.
      Form above;
      above.add(entry.parts[0], objective.weights[0]), above.add(entry.parts[1], objective.number);
      plan_.quotient = {above, entry.parts[1]};
      plan_.objective.form.add(entry.parts[0], objective.weights[0]);
      plan_.objective.form.add(entry.parts[1], -objective.weights[0] / 2);
    }
    plan_.unit = plan_.unit_of(plan_.objective) > 0 ? plan_.unit_of(plan_.objective) : 1;
    warn_left_out(entry.line.name, entry.left_out);
    if (strict_ && has_rate(objective))
      plan_.guide = builder_.means().mean(default_objective(task_), all_);
  }

  void add(const Constraint& constraint, std::size_t place) {
    refuse_percentage(constraint);
    const std::string name = dualfit::to_string(constraint.measure);
    const std::vector<std::string> by = copies_by(constraint.measure);
    const std::size_t before = plan_.entries.size();
    std::vector<std::string> left_out;
    for (const Group& group :
         by.empty() ? std::vector<Group>{{"", all_}} : builder_.split(by, all_)) {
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
  [[noreturn]] static void refuse_empty(const std::string& what) {
    fail(what,
         " has no rows to average over. Check its where and label, and that the data have rows of "
         "the class it needs.");
  }

  void warn_left_out(const std::string& name, const std::vector<std::string>& groups) {
    if (groups.empty()) return;
    const std::vector<std::string> shown(groups.begin(),
                                         groups.begin() + std::min(count_of(groups), 8));
    builder_.warn(concat(name, " has no rows to average over in ", join(shown, "; "),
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

  bool fill(Entry& entry, const Measure& m, const Among& scope) {
    Maybe value = builder_.build(m, scope, entry);
    if (!value) return false;
    entry.value = std::move(*value);
    entry.unit = plan_.unit_of(entry);
    warn_left_out(entry.line.name, entry.left_out);
    return true;
  }

  const Task& task_;
  bool strict_;
  Plan plan_;
  Builder builder_;
  CellList all_;
};

}  // namespace

Measure default_objective(const Task& task) {
  Measure measure;
  measure.name = task.classes.empty() ? "squared_error" : "log_loss";
  return measure;
}

Plan compile(const Measure& objective, const std::vector<Constraint>& constraints, const Task& task,
             const TargetSummary& targets, const Cells& cells, Purpose purpose,
             std::vector<std::string>* names) {
  Compiler compiler(task, targets, cells, purpose, names);
  compiler.set_objective(objective);
  for (std::size_t i = 0; i < constraints.size(); ++i) compiler.add(constraints[i], i);
  return compiler.finish();
}

}  // namespace dualfit::detail
