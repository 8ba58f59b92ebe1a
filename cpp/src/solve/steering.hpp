// Chooses the shift that makes each inequality's true value, not its surrogate, end at the limit.
//
// A true rate is a staircase, so a shift that followed it fully would hop from side to side. Each
// gain falls when its error changes sign and grows while it does not, and an inequality that keeps
// landing outside its limit aims further in.
#pragma once

#include "solve/newton.hpp"

namespace dualfit::detail {

class Steering {
 public:
  Steering(const Plan& plan, double tol);

  /// Shifts the inequalities for Newton's present point, which has `met` the limits or not, and
  /// aims it. `multipliers` are the last step's. `known`, if given, has some shifts, and else NaN.
  void aim(Newton& newton, const Vector& multipliers, bool met, const Vector* known);

 private:
  struct State {
    double gain = 1, error = 0, margin = 0, least_margin = 0;
    int reversals = 0;
  };

  double smooth_margin(int i, double truth);
  void follow_rate(int i, double truth, double smooth, bool slack, bool met);
  bool give_way(const Newton& newton, const Vector& truth);

  const Plan& plan_;
  std::vector<State> states_;
  Vector shifts_;
  int misses_ = 0;  // steps since the limits were last met
  bool started_ = false;
};

}  // namespace dualfit::detail
