// Finds minorants for the check in proof.hpp. A fault here can lose a proof, but not make one.
#pragma once

#include "solve/near_walls.hpp"
#include "solve/proof.hpp"

namespace dualfit::detail {

/// A change in the point and in the multipliers.
struct Correction {
  Vector step, multipliers;
  double decrement = 0;
};

class Prover {
 public:
  explicit Prover(const SmoothProblem& problem);

  /// From now on, the Lagrangian has these walls too.
  void lean_on(const Force& force) { force_ = force; }
  const Force& force() const { return force_; }
  /// Keeps a tangent that the solver has left behind.
  void remember(const Linearization& at);
  /// From the solver's own sums, at no further pass. That takes l2 on every column, and features
  /// whose sizes are known.
  std::optional<Proof> at_once(const Linearization& latest, const Vector& multipliers) const;
  bool has_sums() const { return from_sums_; }
  /// How far below the Lagrangian the l2 term lets a bound fall, where it has this slope.
  double shortfall(const Vector& slope) const;

  /// Answers what would cancel this slope of the Lagrangian, after that step, at those multipliers.
  using Corrector = std::function<Correction(const Vector& slope, const Correction& so_far)>;
  /// From passes of its own, starting at x + first, until the bound is `enough` or stops rising.
  std::optional<Proof> with_care(const Vector& x, Correction first, const Smoothing& smoothing,
                                 const Corrector& correct, double enough) const;

 private:
  Minorant with_force(Minorant m) const;
  Minorant from_sums(const Linearization& at, const Vector& multipliers) const;
  Minorant from_pass(const Vector& x, const std::vector<std::vector<double>>& steps,
                     const Smoothing& smoothing, const Vector& multipliers) const;
  /// Calls visit(form, factor) for each part of the Lagrangian.
  template <class Visit>
  void each_form(const Vector& multipliers, const Visit& visit) const;

  const SmoothProblem& problem_;
  const Plan& plan_;
  Coordinates coordinates_;
  Force force_;
  bool from_sums_;
  std::deque<Linearization> earlier_;
};

}  // namespace dualfit::detail
