// Turns one measure into an expression in a plan's means.
#pragma once

#include "plan/means.hpp"

namespace dualfit::detail {

/// Nothing, where a mean would have no rows.
using Maybe = std::optional<Expression>;

/// The rows in view, and those among them in the group whose copy of a `by` is being built.
struct Among {
  CellList rows, group;
};

class Builder {
 public:
  struct Group {
    std::string name;
    CellList cells;
  };

  Builder(Plan& plan, const Task& task, const TargetSummary& targets, const Cells& cells,
          Purpose purpose)
      : plan_(plan),
        task_(task),
        cells_(cells),
        purpose_(purpose),
        means_(plan, task, targets, cells) {}

  /// The value of a whole objective or line. What is learnt on the way is noted in `entry`.
  Maybe build(const Measure& measure, const Among& scope, Entry& entry);
  /// The rows by their values in these columns. A row with a missing value is in no group.
  std::vector<Group> split(const std::vector<std::string>& by, const CellList& rows);
  /// Tells the user, once.
  void warn(const std::string& text);

  // For a kind's own function, during `build`:
  Maybe value(const Measure& measure, const Among& outer);
  /// The value of `inner` in each group of `measure` that has rows for it.
  std::vector<Expression> by_group(const Measure& measure, const Measure& inner,
                                   const Among& scope);
  Among narrow(const Measure& measure, const Among& scope) const;
  Entry& entry() { return *entry_; }
  MeanMaker& means() { return means_; }
  const Task& task() const { return task_; }

 private:
  Maybe sum(const Measure& m, const Among& scope);
  Plan& plan_;
  const Task& task_;
  const Cells& cells_;
  Purpose purpose_;
  MeanMaker means_;
  Entry* entry_ = nullptr;
};

}  // namespace dualfit::detail
