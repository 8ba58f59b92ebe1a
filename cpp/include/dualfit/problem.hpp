// A specification bound to its training rows.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dualfit/model.hpp"

namespace dualfit {

struct Lagrangian {
  double value = 0;
  std::vector<double> gradient;
};

/// Use a Problem from one thread at a time. The data must outlive it; a Model needs neither.
class Problem {
 public:
  /// Checks the input, learns the encoding and finds the groups.
  Problem(Specification specification, Dataset data, const Resources& resources = {});
  /// Holds rows out at random first. Then `solve` trains on the rest, to limits tightened by what
  /// a certificate needs, and its model has a certificate() from the held-out rows. Solving again
  /// until one passes voids the confidence.
  static Problem certified(Specification specification, const Dataset& data, Holdout holdout = {},
                           const Resources& resources = {});
  Problem(Problem&&) noexcept;
  Problem& operator=(Problem&&) noexcept;
  ~Problem();

  /// One for each line of the result, and so for each multiplier.
  std::vector<std::string> names() const;
  bool convex() const;
  /// The rows of the table that are held out, in order.
  std::vector<std::size_t> holdout_rows() const;

  /// The model's result() says whether it meets the constraints. After a first solve, the exact
  /// solver starts from the previous solution, unless it also chooses a cut-off.
  Model solve(const Options& options = {});
  void set_limit(std::size_t constraint, double limit);
  /// The best model of an earlier solve that meets the present limits, if its objective is below
  /// this. A local search can miss what it found at another limit.
  std::optional<Model> better_answer(double objective) const;

  /// For each output, the weights of the scaled features and then the intercept. A network lists
  /// each layer in that form in turn, unit by unit.
  std::vector<double> initial_theta() const;
  /// The parameters of the last solution, in the same order.
  std::vector<double> theta() const;
  /// objective + l2 term + sum of multiplier * violation, for plain smooth constraints.
  Lagrangian lagrangian(const std::vector<double>& theta, const std::vector<double>& multipliers,
                        const Resources& resources = {}) const;
  /// The Lagrangian's minimum over theta. Unless it is convex, only a local minimum is found.
  double dual_function(const std::vector<double>& multipliers,
                       const Resources& resources = {}) const;

 private:
  struct State;
  explicit Problem(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace dualfit
