// Adds means to a plan, sharing each loss, view and mean among all the measures that use it.
#pragma once

#include <map>
#include <optional>

#include "plan/cells.hpp"
#include "plan/plan.hpp"

namespace dualfit::detail {

using CellList = std::vector<int>;

class MeanMaker {
 public:
  MeanMaker(Plan& plan, const Task& task, const TargetSummary& targets, const Cells& cells)
      : plan_(plan), task_(task), targets_(targets), cells_(cells) {}

  /// The cells that meet the measure's `where` and `label`.
  CellList select(const Measure& measure, const CellList& among) const;
  CellList labeled(const CellList& among) const;

  /// The mean of a loss or rate over those of `rows` that it counts; nothing if there are none.
  /// `as` names another catalogue entry to use with the measure's arguments.
  std::optional<Form> mean(const Measure& measure, const CellList& rows, const char* as = nullptr);
  /// auxiliary + mean(max(loss - auxiliary, 0)) / share, whose least value is the CVaR.
  std::optional<Form> tail(const Measure& measure, const CellList& rows, double share);

  /// The least value of the loss that no more than a share `but` of the rows exceed.
  std::optional<Form> top(const Measure& measure, const CellList& rows, double but);

  /// The fewest rows behind any mean made since `start_counting`.
  void start_counting() { fewest_ = SIZE_MAX; }
  std::size_t fewest_rows() const { return fewest_ == SIZE_MAX ? 0 : fewest_; }

  /// If set, as for `compile`. A name starts with `context`: the line, and the measures and groups
  /// around the mean.
  std::vector<std::string>* names = nullptr;
  std::string context;

 private:
  Loss describe(const Measure& measure, const std::string& name);
  double natural_scale(const Loss& loss) const;
  int chosen_class(const Measure& measure) const;
  int view(const std::string& column, const Value& value, double step = 0);
  CellList counted(const Loss& loss, const CellList& rows) const;
  int add(const Loss& loss, CellList rows);

  Plan& plan_;
  const Task& task_;
  const TargetSummary& targets_;
  const Cells& cells_;
  std::map<std::pair<int, CellList>, int> known_;
  std::size_t fewest_ = SIZE_MAX;
};

}  // namespace dualfit::detail
