// The paper's objects: the empirical Lagrangian and its minimum, in the parameters that users see.
#pragma once

#include "dualfit/problem.hpp"
#include "train/setup.hpp"

namespace dualfit::detail {

std::vector<double> initial_theta(const Setup& setup);
std::vector<double> theta_of(const Setup& setup, const Snapshot& model);

/// In double, for a network too.
Lagrangian lagrangian(const Setup& setup, const std::vector<double>& theta,
                      const std::vector<double>& multipliers, const Resources& resources);

/// The plan whose objective is the Lagrangian at these multipliers, with no constraints.
Plan relax(const Plan& plan, const std::vector<double>& multipliers);

}  // namespace dualfit::detail
