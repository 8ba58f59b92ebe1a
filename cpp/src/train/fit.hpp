// Chooses a solver, runs it, and says what is true of the model that comes back.
#pragma once

#include "dualfit/problem.hpp"
#include "train/setup.hpp"

namespace dualfit::detail {

struct Outcome {
  Snapshot model;
  Result result;
  Iterate iterate;
  bool diverged = false;
};

/// Solves `plan`, which is the setup's own or one over the same means. `warm` may be null.
Outcome fit(const Setup& setup, const Plan& plan, const Options& options, const Iterate* warm);

}  // namespace dualfit::detail
