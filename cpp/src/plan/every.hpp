// Restates a limit on every row in terms that solvers and bounds already know.
#pragma once

#include "plan/plan.hpp"

namespace dualfit::detail {

/// Each `every` that spares some rows becomes a rate: the share of rows past its limit, held to
/// `but`. With `all`, so do those that spare none. Entries and means keep their places.
Plan with_shares(Plan plan, bool all);

/// Each `every` is left to the multipliers that stochastic steps keep for each row.
Plan with_row_multipliers(Plan plan);

/// The plan as a certificate judges it.
Plan for_certificate(const Plan& plan);

}  // namespace dualfit::detail
