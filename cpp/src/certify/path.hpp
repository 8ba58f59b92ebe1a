// Choosing a model along a path, by tests on held-out rows. docs/formulas.md has the argument.
//
// A place on the path is 0 at the model that just meets the limits on the training rows, and 1 at
// one that meets them with safe margins. The path runs on beyond that, and is fixed before any
// held-out row is read.
#pragma once

#include <functional>

#include "certify/certifier.hpp"

namespace dualfit::detail {

/// For each line, how far inside its limit the training rows should be, for held-out rows to pass
/// nearly surely. `factor` is their number over that of the training rows that the line counts.
std::vector<double> safe_margins(Certifier& training,
                                 const std::function<double(const Entry&)>& factor);

Plan tightened(Plan plan, const std::vector<double>& margins);

/// How much of the models at places 0 and 1 makes the one at another place.
struct Mix {
  double loose, safe;
  double shift = 0;  ///< of every score, besides
  double of(double from, double to) const { return loose * from + safe * to; }
};

/// Writes its scores, from theirs.
void blend(const double* loose, const double* safe, Mix mix, Interval clip, std::size_t count,
           double* out);

struct Path {
  /// Calls `use` with a certifier of the held-out rows, for the model at a place.
  std::function<void(double place, const std::function<void(Certifier&)>& use)> visit;
  /// Whether that model meets the limits on the training rows, as it does at 0 and 1.
  std::function<bool(double place)> usable;
};

struct Choice {
  double place = 1;
  bool passed = false;
};

/// The loosest usable place that passes; or else 1.
Choice choose(const Path& path, double confidence);

/// Of the chosen model, with bounds and verdicts that allow for the choice.
Certificate certificate_of(Certifier& chosen, Choice choice);

/// Marks the testable lines as certified, with the limit as the bound unless `keep_tighter`.
void certify_at_limits(const Certifier& chosen, bool keep_tighter, Certificate& certificate);

}  // namespace dualfit::detail
