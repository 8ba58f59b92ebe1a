// Chooses a solver, runs it, and says what is true of the model that comes back.
#pragma once

#include "dualfit/problem.hpp"
#include "train/setup.hpp"

namespace dualfit::detail {

struct HeldRows;

struct Outcome {
  Snapshot model;
  Result result;
  Iterate iterate;
  bool diverged = false;
  std::vector<double> sums = {};  ///< of the exact pass
  double width = 0;               ///< as in Solution
  bool free = false;              ///< whether its probabilities are those of a fit with no limits
  std::shared_ptr<const HeldRows> held = nullptr;  ///< under `every`: see every_row.cpp

  bool met() const { return result.status == Status::optimal || result.status == Status::feasible; }
  Values values() const { return {sums.data(), iterate.point.data() + model.theta.size()}; }
};

/// Solves `plan`, which is the setup's own or one over the same means. `warm` may be null.
Outcome fit(const Setup& setup, const Plan& plan, const Options& options, const Iterate* warm);

/// As `fit` with no warm start, but the Exact solver sets out from `free`, a head that no limit
/// held.
Outcome fit_after(const Setup& setup, const Plan& plan, const Options& options,
                  const Snapshot& free);

/// Solves for the head of `near` alone, which nearly answers `plan` already.
Outcome refit_head(const Setup& setup, const Plan& plan, const Outcome& near,
                   const Resources& resources);

/// What is true of `model` under `plan`, with the multipliers, history and reason of `like`.
Outcome reassess(const Setup& setup, const Plan& plan, const Snapshot& model, const Outcome& like,
                 const Resources& resources);

/// The same probabilities, decided at other offsets.
Snapshot with_offsets(const Setup& setup, Snapshot model, std::vector<double> offsets);

}  // namespace dualfit::detail
