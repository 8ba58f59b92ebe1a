// What each mean of a plan would be, at every cut-off of each group's scores.
#pragma once

#include "certify/score_source.hpp"
#include "plan/cells.hpp"
#include "plan/plan.hpp"

namespace dualfit::detail {

/// For each row of a table. A row is of the second class where its score is above its group's
/// cut-off.
struct GroupedScores {
  const double* scores;
  const std::int32_t* groups;
  int group_count;
};

/// The decisions at these cut-offs. The sample and the scores must outlive it.
ScoreSource decisions_at(const Sample& sample, const Task& task, GroupedScores rows,
                         std::vector<double> cutoffs);

/// For each group, how many of its distinct scores lie above the cut-off. Ties are never parted.
using Cuts = std::vector<int>;

class CutTable {
 public:
  /// Only the sums of rates mean anything.
  CutTable(Team& team, const Sample& sample, const Task& task, const Plan& plan,
           const Partition& partition, GroupedScores rows);

  int groups() const { return count_of(groups_); }
  int cuts(int group) const { return count_of(groups_[group].cutoffs); }
  /// Halfway between two scores, or infinite.
  std::vector<double> cutoffs(const Cuts& cuts) const;
  /// The sum of each mean.
  std::vector<double> sums(const Cuts& cuts) const;
  /// A group's part of a mean's sum, at each cut. Null if it has no rows there.
  const std::vector<double>* part(int group, int mean) const;

 private:
  struct Group {
    std::vector<double> cutoffs;
    std::map<int, std::vector<double>> sums;  // by mean
  };
  std::vector<Group> groups_;
  std::size_t means_;
};

}  // namespace dualfit::detail
