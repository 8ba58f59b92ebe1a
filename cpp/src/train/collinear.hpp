// Columns that are nearly, but not quite, combinations of each other. Squaring them in a Hessian
// rounds their difference away, so a solver needs coordinates in which it is a feature of its own.
#pragma once

#include "model/feature_rows.hpp"

namespace dualfit::detail {

struct Collinear {
  /// A rotation of the dense features, which leaves an l2 term that is alike on all as it is.
  std::shared_ptr<const Basis> basis;
  std::vector<int> faint;     ///< the coordinates that are such differences
  std::vector<int> involved;  ///< the positions of the features that they are made of
};

/// Nothing if there are no such columns, or too many columns to look. `rows` has no basis.
std::optional<Collinear> find_collinear(Team& team, const FeatureRows& rows);

}  // namespace dualfit::detail
