// What every solver is given, and what it gives back.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>

#include "evaluate/evaluator.hpp"
#include "plan/plan.hpp"

namespace dualfit::detail {

class Walls;

inline bool has_custom_loss(const Plan& plan) {
  return std::any_of(plan.losses.begin(), plan.losses.end(),
                     [](const Loss& loss) { return !!loss.custom; });
}

/// What a solver must know of the head's coordinates.
struct Geometry {
  /// For each position of a head, the mean square of its feature; 0 where there is none.
  std::vector<double> energy;
  /// For each position of a head: its weight w is charged l2 * w^2 / 2, in every output.
  std::vector<double> l2;
  int intercept = 0;         ///< its position
  double fixed_penalty = 0;  ///< the part of the l2 term that the head cannot change
  double spread = 1;         ///< the natural scale of a score
  /// For each position of a head, a proved bound on its feature's root mean square; or empty.
  std::vector<double> reach = {};
  bool wild = false;  ///< whether some rows' features are far beyond their energy
  std::shared_ptr<const Walls> walls = nullptr;  ///< null without shapes

  double largest_l2() const { return *std::max_element(l2.begin(), l2.end()); }
  double l2_term(const Shape& shape, const double* point) const;
};

/// Solvers measure the objective and each inequality in its natural scale, and so do these
/// multipliers.
struct Iterate {
  std::vector<double> point;
  std::vector<double> multipliers;
  std::map<std::size_t, double> shape_prices = {};  ///< by constraint, for each unit of its limit
};

/// A point's true values.
struct Merit {
  double objective = kInfinity;  ///< with the l2 term
  double violation = kInfinity;  ///< summed over entries, each in its natural scale
  bool met = false;

  /// Meeting the constraints comes first; short of that, coming nearest.
  bool better_than(const Merit& other) const;
};

/// Takes the true values after an iteration. `snapshot` may be called to see the model. Returns
/// false if the user wants to stop.
using Observer = std::function<bool(const Values& values, double objective,
                                    const std::vector<double>& multipliers, int planned,
                                    const std::function<Snapshot()>& snapshot)>;

struct Context {
  Team& team;
  Evaluator& rows;
  const Plan& plan;
  Geometry geometry;
  std::uint64_t seed = 0;
  Observer observer;  ///< may be empty

  Values values(const std::vector<double>& sums, const double* point) const {
    return {sums.data(), point + rows.shape().weights()};
  }
  /// With `only`, just those entries count.
  Merit merit(const std::vector<double>& sums, const double* point,
              const std::vector<bool>* only = nullptr) const;
  /// By constraint: whether it is a shape that is not among `only`.
  std::vector<bool> shapes_off(const std::vector<bool>* only) const;
  /// Reports an iteration of a solver of heads.
  bool report(const std::vector<double>& sums, const double* point,
              const std::vector<double>& multipliers) const;
  /// Puts each CVaR's auxiliary at its quantile, where the plan's value for it is the true one.
  void settle_tails(std::vector<double>& point) const;
  /// One exact pass, by the path that predictions take.
  std::vector<double> exact_sums(std::vector<double>& point) const;
  /// Whether that pass finds every limit met.
  bool meets(std::vector<double>& point) const {
    return merit(exact_sums(point), point.data()).met;
  }
};

/// A proof that some entries cannot be met together.
struct Conflict {
  std::vector<std::size_t> entries;
  std::vector<double> multipliers;  ///< of the inequalities
  double least_violation = 0;
  bool irreducible = true;
  std::map<std::size_t, double> shape_prices = {};
};

inline const char* const kStoppedByUser = "stopped by the callback";

struct Solution : Iterate {
  std::string stop_reason;
  double width = 0;  ///< of the surrogate that the multipliers belong to; 0 if it is not known
  std::optional<double> dual_bound;
  std::optional<Conflict> conflict;
  bool diverged = false;  ///< the objective has no least value at finite weights
  bool stopped = false;   ///< by the user
  bool settled = false;   ///< the problem is convex, and its limits are met

  void stop() { stopped = true, stop_reason = kStoppedByUser; }
};

}  // namespace dualfit::detail
