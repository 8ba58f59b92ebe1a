// Each of the plan's inequalities is a sum of one part for each group, and of auxiliaries. So is
// "the objective is below the best so far", with or without multiples of the inequalities added. A
// cut is ruled out if it breaks one of these rows even when all else is at its most helpful. What
// is left is halved: by an auxiliary, such as the level of a gap, or by a group's cuts.
#include "audit/cut_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dualfit::detail {
namespace {

/// In looks at a cut: about a second. It is a count, so the answer is the same on any machine.
constexpr double kMostWork = 4e8, kWorkOfNode = 1000;
constexpr double kRounding = 1e-12, kLeastGain = 1e-11;
/// An auxiliary is halved to the first of these before any group is, and never beyond the second.
constexpr double kWide = 0.01, kNarrow = 1e-9;
constexpr int kNarrowings = 3, kSweeps = 4, kBisections = 30, kMostTangents = 20;
constexpr double kLargestMultiplier = 1e4;

/// constant + auxiliaries + each group's part at its cut <= 0.
struct Row {
  double constant = 0;
  std::vector<Term> auxiliaries;
  std::map<int, std::vector<double>> parts;

  void add(int group, const std::vector<double>& more, double factor) {
    std::vector<double>& own = parts[group];
    own.resize(more.size(), 0.0);
    for (std::size_t k = 0; k < own.size(); ++k) own[k] += factor * more[k];
  }
  double least(const std::vector<Interval>& ranges) const {
    double total = constant;
    for (const Term& term : auxiliaries)
      total +=
          term.weight * (term.weight > 0 ? ranges[term.index].lower : ranges[term.index].upper);
    return total;
  }
  double at(const Cuts& cuts, const std::vector<Interval>& ranges) const {
    double total = least(ranges);
    for (const auto& [group, part] : parts) total += part[cuts[group]];
    return total;
  }
};

struct Node {
  std::vector<std::vector<int>> cuts;  // that each group has left
  std::vector<Interval> auxiliaries;
  double floor = -kInfinity;  // under the objective
};

Interval range_of(const std::vector<double>& part, const std::vector<int>& cuts) {
  Interval range{kInfinity, -kInfinity};
  for (const int k : cuts) range = {std::min(range.lower, part[k]), std::max(range.upper, part[k])};
  return range;
}

class Search {
 public:
  Search(Team& team, const CutTable& table, const Plan& plan)
      : team_(team), table_(table), plan_(plan), goal_(row_of(plan.goal)) {
    for (const Inequality& row : plan.inequalities) rows_.push_back(row_of(row.form));
    for (int g = 0; g < table.groups(); ++g) goal_.parts[g].resize(table.cuts(g), 0.0);
    priced_ = goal_;
  }

  FoundCuts run(const FoundCuts& start) {
    Node root{std::vector<std::vector<int>>(table_.groups()),
              std::vector(plan_.auxiliaries.size(), Interval{-reach_, reach_})};
    Cuts all;
    for (int g = 0; g < table_.groups(); ++g) {
      root.cuts[g].resize(table_.cuts(g)), all.push_back(table_.cuts(g) - 1);
      std::iota(root.cuts[g].begin(), root.cuts[g].end(), 0);
    }
    found_.cuts = best_by(goal_, root);
    for (const Cuts& cuts :
         {start.met ? start.cuts : all, Cuts(found_.cuts), all, Cuts(all.size(), 0)})
      offer(cuts);
    if (narrow(root)) set_prices(root), explore(std::move(root));
    found_.complete = work_ < kMostWork;
    return found_;
  }

 private:
  Row row_of(const Form& form) {
    Row row{form.constant, form.auxiliaries, {}};
    for (const Term& term : form.means) {
      for (int g = 0; g < table_.groups(); ++g) {
        if (const auto* sums = table_.part(g, term.index))
          row.add(g, *sums, term.weight / plan_.means[term.index].weight);
      }
    }
    double size = std::abs(form.constant);  // rates lie between 0 and 1
    for (const Term& term : form.means) size += std::abs(term.weight);
    reach_ += size;
    return row;
  }

  Cuts best_by(const Row& row, const Node& node) {
    Cuts cuts;
    for (const auto& [group, part] : row.parts) {
      const auto less = [values = part.data()](int a, int b) { return values[a] < values[b]; };
      cuts.push_back(*std::min_element(node.cuts[group].begin(), node.cuts[group].end(), less));
      work_ += static_cast<double>(node.cuts[group].size());
    }
    return cuts;
  }

  /// Keeps them if they are the best so far. Returns whether they meet the limits.
  bool offer(const Cuts& cuts) {
    const std::vector<double> sums = table_.sums(cuts);
    const Values at{sums.data(), nullptr};
    work_ += kWorkOfNode + 50 * static_cast<double>(sums.size());
    for (const Entry& entry : plan_.entries) {
      if (entry.kind != Entry::Kind::empty && !plan_.line(entry, at).met) return false;
    }
    if (const double objective = plan_.value(plan_.objective, at); objective < best_)
      best_ = objective, found_ = {cuts, true};
    return true;
  }

  /// Drops what cannot keep the row at or below `ceiling`. Returns the row's least value.
  double narrow(Node& node, const Row& row, double ceiling) {
    std::vector<Interval> ranges;
    double least = row.least(node.auxiliaries);
    for (const auto& [group, part] : row.parts) {
      least += ranges.emplace_back(range_of(part, node.cuts[group])).lower;
      work_ += 20 + static_cast<double>(node.cuts[group].size());
    }
    const double room = ceiling - least;
    if (room < 0) return least;
    const Interval* range = ranges.data();
    for (const auto& [group, part] : row.parts) {
      std::vector<int>& cuts = node.cuts[group];
      const auto too_high = [values = part.data(), most = range->lower + room](int k) {
        return values[k] > most;
      };
      if (range->upper > range->lower + room)
        cuts.erase(std::remove_if(cuts.begin(), cuts.end(), too_high), cuts.end());
      ++range;
    }
    for (const Term& term : row.auxiliaries) {
      Interval& own = node.auxiliaries[term.index];
      if (term.weight > 0) own.upper = std::min(own.upper, own.lower + room / term.weight);
      if (term.weight < 0) own.lower = std::max(own.lower, own.upper + room / term.weight);
    }
    return least;
  }

  /// Returns whether anything is left.
  bool narrow(Node& node) {
    for (int round = 0; round < kNarrowings; ++round) {
      for (const Row& row : rows_) {
        if (narrow(node, row, kRounding) > kRounding) return false;
      }
      for (const Row* row : {&goal_, &priced_})
        node.floor = std::max(node.floor, narrow(node, *row, best_ - kLeastGain));
      if (node.floor > best_ - kLeastGain) return false;
    }
    return true;
  }

  /// Gives each row that spans groups the multiplier at which the best cuts just keep it.
  void set_prices(const Node& node) {
    std::vector<double> prices(rows_.size(), 0.0);
    const auto keeps_at = [&](std::size_t r, double price) {
      for (const auto& [group, part] : rows_[r].parts) priced_.add(group, part, price - prices[r]);
      priced_.constant += (price - std::exchange(prices[r], price)) * rows_[r].constant;
      const Cuts cuts = best_by(priced_, node);
      return offer(cuts), rows_[r].at(cuts, {}) <= kRounding;
    };
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      for (std::size_t r = 0; r < rows_.size() && work_ < kMostWork / 2; ++r) {
        if (rows_[r].parts.size() < 2 || !rows_[r].auxiliaries.empty() || keeps_at(r, 0)) continue;
        double low = 0, high = plan_.unit / plan_.inequalities[r].unit;
        for (const double most = kLargestMultiplier * high; high < most && !keeps_at(r, high);
             high *= 2)
          low = high;
        for (int step = 0; step < kBisections; ++step)
          (keeps_at(r, (low + high) / 2) ? high : low) = (low + high) / 2;
        keeps_at(r, high);
      }
    }
    // Afresh, without the rounding of all those changes.
    priced_ = goal_;
    for (std::size_t r = 0; r < rows_.size(); ++r) {
      if (prices[r] == 0) continue;
      priced_.constant += prices[r] * rows_[r].constant;
      for (const auto& [group, part] : rows_[r].parts) priced_.add(group, part, prices[r]);
    }
  }

  /// Moves half of the node into `other`. False if only one choice is left.
  bool halve(Node& node, Node& other, const Cuts& tried, bool met) const {
    const Row* worst = &goal_;
    double excess = kRounding;
    for (const Row& row : rows_) {
      if (const double own = row.at(tried, node.auxiliaries); own > excess)
        worst = &row, excess = own;
    }
    int group = -1;
    double spread = -1;
    for (int g = 0; g < table_.groups(); ++g) {
      const auto part = worst->parts.find(g);
      const Interval range =
          part == worst->parts.end() ? Interval{0, 0} : range_of(part->second, node.cuts[g]);
      if (node.cuts[g].size() > 1 && range.upper - range.lower > spread)
        group = g, spread = range.upper - range.lower;
    }
    if (group < 0) return false;
    const auto narrower = [](Interval a, Interval b) {
      return a.upper - a.lower < b.upper - b.lower;
    };
    const auto widest =
        std::max_element(node.auxiliaries.begin(), node.auxiliaries.end(), narrower);
    const bool at_fault = worst == &goal_ && (!met || !goal_.auxiliaries.empty());
    if (widest != node.auxiliaries.end() &&
        widest->upper - widest->lower > (at_fault ? kNarrow : kWide)) {
      widest->upper = other.auxiliaries[widest - node.auxiliaries.begin()].lower =
          (widest->lower + widest->upper) / 2;
      return true;
    }
    std::vector<int>& rest = other.cuts[group];
    node.cuts[group].resize(rest.size() / 2);
    rest.erase(rest.begin(), rest.begin() + count_of(node.cuts[group]));
    return true;
  }

  void explore(Node root) {
    std::vector<Node> open = {std::move(root)};
    while (!open.empty() && work_ < kMostWork) {
      team_.poll(0);
      Node node = std::move(open.back());
      open.pop_back();
      const Cuts tried = best_by(priced_, node);
      const bool met = offer(tried);
      if (node.floor > best_ - kLeastGain) continue;
      Node other = node;
      if (!halve(node, other, tried, met)) continue;
      const bool first = narrow(node), second = narrow(other);
      if (first) open.push_back(std::move(node));
      if (second) open.push_back(std::move(other));
      if (first && second && open.back().floor > open.end()[-2].floor)
        std::swap(open.back(), open.end()[-2]);
    }
  }

  Team& team_;
  const CutTable& table_;
  const Plan& plan_;
  double reach_ = 1, work_ = 0, best_ = kInfinity;  // no auxiliary need pass the first
  Row goal_, priced_;
  std::vector<Row> rows_;
  FoundCuts found_;
};

}  // namespace

FoundCuts search_cuts(Team& team, const CutTable& table, Plan plan) {
  FoundCuts found = Search(team, table, plan).run({});
  for (int round = 0; plan.quotient && found.met && round < kMostTangents; ++round) {
    const std::vector<double> sums = table.sums(found.cuts);
    plan.move_tangent({sums.data(), nullptr}), lower(plan);
    const Cuts before = found.cuts;
    found = Search(team, table, plan).run(found);
    if (found.cuts == before) break;
  }
  return found;
}

}  // namespace dualfit::detail
