// Where a model can move one group's scores alone, each group can have a path of its own.
#pragma once

#include "certify/certifier.hpp"
#include "train/fit.hpp"

namespace dualfit::detail {

/// Raises the scores of one line's rows, and no others, by 1 or -1: whichever keeps its limit.
using Dial = std::vector<Term>;

/// One for each line, if the only constraint is a count that moves one way with the cut-off, by a
/// column whose groups have weights of their own. Otherwise none.
std::vector<Dial> dials_of(const Setup& setup, const Snapshot& model);

/// Turns each dial as little as certifies its line, and returns the certificate that allows for it.
/// `judge` gives a model's plain certificate on the held-out rows.
Certificate turn_dials(const Plan& plan, const std::vector<Dial>& dials, Snapshot& model,
                       const std::function<Certificate(const Snapshot&)>& judge);

}  // namespace dualfit::detail
