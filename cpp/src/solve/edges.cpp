#include "solve/edges.hpp"

namespace dualfit::detail {
namespace {

using namespace tuning::edges;

class Finder {
 public:
  explicit Finder(const Newton& newton)
      : newton_(newton),
        here_(newton.here()),
        jacobian_(here_.jacobian),
        truth_(newton.true_inequalities()),
        edges_{Vector::Constant(truth_.size(), kNaN), newton.iterate()} {}

  std::optional<Edges> run() {
    // A gap has two inequalities on each level, which take turns.
    std::vector<std::vector<int>> turns;
    std::vector<int> taken(jacobian_.levels.count, 0);
    for (int i = 0; i < truth_.size(); ++i) {
      const Inequality& one = newton_.problem().context.plan.inequalities[i];
      if (one.grain == 0 || one.equality || jacobian_.own[i] == 0) continue;
      const int turn = taken[jacobian_.level[i]]++;
      turns.resize(std::max(count_of(turns), turn + 1));
      turns[turn].push_back(i);
    }
    if (turns.empty() || turns.size() > kMostTurns) return {};
    for (const std::vector<int>& rows : turns) bisect(rows);
    return std::move(edges_);
  }

 private:
  int weight(int i) const { return jacobian_.levels.first + jacobian_.level[i]; }

  /// The point with each row's level moved so far towards meeting it.
  Vector moved(const std::vector<int>& rows, const Vector& lengths) const {
    Vector x = here_.x;
    for (int k = 0; k < count_of(rows); ++k)
      x[weight(rows[k])] += jacobian_.own[rows[k]] < 0 ? lengths[k] : -lengths[k];
    return x;
  }

  void bisect(const std::vector<int>& rows) {
    Vector missing(count_of(rows));
    for (int k = 0; k < missing.size(); ++k) missing[k] = truth_[rows[k]] > 0 ? 0 : -kFarthest;
    Vector meeting = missing.array() + kFarthest;
    const Vector first_missing = missing, first_meeting = meeting;
    for (int halving = 0; halving < kHalvings; ++halving) {
      const Vector middle = (missing + meeting) / 2,
                   c = newton_.inequalities_at(moved(rows, middle), false);
      for (int k = 0; k < middle.size(); ++k) (c[rows[k]] > 0 ? missing : meeting)[k] = middle[k];
    }
    const Vector x = moved(rows, meeting), smooth = newton_.inequalities_at(x, true);
    for (int k = 0; k < count_of(rows); ++k) {
      const int i = rows[k];
      const bool broken = truth_[i] > 0;
      if (broken ? meeting[k] == first_meeting[k] : missing[k] == first_missing[k]) continue;
      edges_.shifts[i] = -smooth[i];
      double& own = edges_.mended.point[weight(i)];
      if (broken || (edges_.mended.multipliers[i] > 0 && own == here_.x[weight(i)]))
        own = x[weight(i)];
    }
  }

  const Newton& newton_;
  const Linearization& here_;
  const Jacobian& jacobian_;
  Vector truth_;
  Edges edges_;
};

}  // namespace

std::optional<Edges> find_edges(const Newton& newton) {
  return newton.here().jacobian.levels.count > 0 ? Finder(newton).run() : std::nullopt;
}

}  // namespace dualfit::detail
