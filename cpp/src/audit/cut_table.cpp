#include "audit/cut_table.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "certify/row_losses.hpp"

namespace dualfit::detail {

ScoreSource decisions_at(const Sample& sample, const Task& task, GroupedScores rows,
                         std::vector<double> cutoffs) {
  const auto read = [&sample, rows, cuts = std::move(cutoffs)](RowList list, double* scores) {
    for (int r = 0; r < list.count; ++r) {
      const std::size_t row = sample.row(list[r]);
      scores[r] = rows.scores[row] > cuts[rows.groups[row]] ? 1 : -1;
    }
  };
  return {sample, task, 1, read, [] { return Interval{-1, 1}; }, nullptr};
}

CutTable::CutTable(Team& team, const Sample& sample, const Task& task, const Plan& plan,
                   const Partition& partition, GroupedScores rows)
    : groups_(rows.group_count), means_(plan.means.size()) {
  std::vector<std::vector<std::pair<double, std::size_t>>> ranked(groups_.size());
  for (std::size_t i = 0; i < sample.size(); ++i)
    ranked[rows.groups[sample.row(i)]].emplace_back(-rows.scores[sample.row(i)], i);
  std::vector<int> first_chosen(sample.size());  // the first cut that chooses each row
  team.run(groups_.size(), [&](std::size_t g, int) {
    std::sort(ranked[g].begin(), ranked[g].end());
    std::vector<double>& cutoffs = groups_[g].cutoffs = {kInfinity};
    for (std::size_t r = 0; r < ranked[g].size(); ++r) {
      first_chosen[ranked[g][r].second] = count_of(cutoffs);
      const double own = -ranked[g][r].first,
                   next = r + 1 < ranked[g].size() ? -ranked[g][r + 1].first : -kInfinity;
      const double middle = own / 2 + next / 2;
      if (next < own) cutoffs.push_back(middle < own && middle > next ? middle : next);
    }
  });
  // A row adds its loss when passed over at cut 0, and trades it for the other once it is chosen.
  for (const double cutoff : {kInfinity, -kInfinity}) {
    const ScoreSource all = decisions_at(sample, task, rows, std::vector(groups_.size(), cutoff));
    const RowLosses losses(team, all, plan, partition, RowLosses::Keep::all);
    for (int m = 0; m < count_of(plan.means); ++m) {
      losses.rows({{m, 1}}).each(0, sample.size(), [&](double value, double weight, std::size_t i) {
        Group& group = groups_[rows.groups[sample.row(i)]];
        std::vector<double>& changes = group.sums[m];
        changes.resize(group.cutoffs.size(), 0.0);
        if (cutoff > 0) changes[0] += weight * value;
        changes[first_chosen[i]] += (cutoff > 0 ? -weight : weight) * value;
      });
    }
  }
  for (Group& group : groups_) {
    for (auto& [mean, sums] : group.sums) std::partial_sum(sums.begin(), sums.end(), sums.begin());
  }
}

std::vector<double> CutTable::cutoffs(const Cuts& cuts) const {
  std::vector<double> found;
  for (int g = 0; g < groups(); ++g) found.push_back(groups_[g].cutoffs[cuts[g]]);
  return found;
}

std::vector<double> CutTable::sums(const Cuts& cuts) const {
  std::vector<double> total(means_, 0.0);
  for (int g = 0; g < groups(); ++g) {
    for (const auto& [mean, sums] : groups_[g].sums) total[mean] += sums[cuts[g]];
  }
  return total;
}

const std::vector<double>* CutTable::part(int group, int mean) const {
  const auto found = groups_[group].sums.find(mean);
  return found == groups_[group].sums.end() ? nullptr : &found->second;
}

}  // namespace dualfit::detail
