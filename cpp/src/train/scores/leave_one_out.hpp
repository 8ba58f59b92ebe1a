// The score that each row would have had, had it been left out of the fit: one Newton step away.
#pragma once

#include "train/fit.hpp"
#include "train/scores/score_table.hpp"

namespace dualfit::detail {

/// `plan` has the model's offsets, and `scores` its scores, which are replaced. The features are
/// taken as given, so whatever they have learnt from the labels is missed.
void leave_one_out(Team& team, const Setup& setup, const Plan& plan, const Outcome& fitted,
                   double width, ScoreTable& scores);

}  // namespace dualfit::detail
