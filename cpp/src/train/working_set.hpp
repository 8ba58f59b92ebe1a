// The few rows that stand for all of them under `every`.
//
// Each is a mean of its own, with an ordinary inequality and multiplier. That relaxes the problem,
// so its dual bound and its conflict are the whole problem's, and so is its answer once no other
// row is past the limit.
#pragma once

#include "train/fit.hpp"

namespace dualfit::detail {

struct RowValues;

struct HeldRows {
  struct Row {
    std::size_t place;  ///< among the rows of every process
    double weight;
  };
  std::vector<std::vector<Row>> rows;  ///< by entry
  /// Of the working plan's inequalities: the objective's, and then each entry's.
  std::vector<std::vector<double>> multipliers;
};

/// Every argument must outlive it.
class WorkingSet {
 public:
  WorkingSet(const Setup& setup, const Plan& plan, const Resources& resources);

  /// Whether any `every` spares no row.
  bool needed() const;
  /// The plan on the rows held so far. It has no `every`.
  Plan plan() const;

  /// Takes the multipliers of an answer to `answered`, which has the same entries.
  void keep(const Plan& answered, const Iterate& iterate);
  /// Takes up the rows and multipliers of an answer to the whole plan.
  void resume(const Outcome& earlier);
  /// The multipliers that were kept, for this plan's inequalities.
  std::vector<double> multipliers(const Plan& working) const;

  /// Measures every row, and holds the worst wherever a limit is passed, or with `seeding`
  /// everywhere. Returns whether that added any.
  bool scan(const Snapshot& model, bool seeding = false);
  /// An answer to `plan()`, whose model was the last to be scanned, as one to the whole plan.
  Outcome restate(Outcome outcome) const;

 private:
  bool add_worst(std::vector<HeldRows::Row>& held, const RowValues& values,
                 std::size_t wanted) const;
  std::vector<std::size_t> hard_rows() const;
  bool holds(const Entry& entry) const;

  const Setup& setup_;
  const Plan& plan_;
  const Resources& resources_;
  HeldRows held_;
  std::vector<double> sums_;       // of the last scan
  std::vector<double> densities_;  // by entry: how fast its share of rows falls as its limit rises
};

}  // namespace dualfit::detail
