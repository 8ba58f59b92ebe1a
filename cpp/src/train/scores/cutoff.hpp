// Where the limits would have a free model cut.
#pragma once

#include <map>

#include "train/fit.hpp"
#include "train/scores/score_table.hpp"

namespace dualfit::detail {

/// Whether some limit is on a rate that a cut-off moves in one direction.
bool steers_cutoff(const Plan& plan);

/// Of two classes: 1 if a higher score always eases this entry, -1 if a lower does, and else 0.
int easing(const Plan& plan, const Entry& entry);

class Cutoffs {
 public:
  /// `free` is assessed under the setup's plan, with no offsets. Both must outlive this.
  Cutoffs(Team& team, const Setup& setup, const Outcome& free);

  /// The offsets to solve at. Each constraint asks for the least shift that meets one of its lines,
  /// so a cut-off does what all its groups need, and the solver does the rest.
  std::vector<double> implied(Team& team, const Plan& plan);
  /// The offsets of the nearest cut-off that meets every limit, if it gets this weight of rows
  /// right.
  std::optional<std::vector<double>> nearest(Team& team, const Plan& plan, double right);

 private:
  struct Crossing {
    double shift, right;
  };

  const Sweep& whole(Team& team, int output);
  /// Each line at one step of a sweep.
  std::vector<Line> lines(const Plan& plan, const Sweep& sweep, int step) const;
  std::optional<Crossing> first_met(Team& team, const Plan& plan, int output, const Sweep& sweep,
                                    int from, int way, double right, int zooms) const;

  const Setup& setup_;
  const Outcome& free_;
  ScoreTable scores_;
  std::map<int, Sweep> sweeps_;
};

}  // namespace dualfit::detail
