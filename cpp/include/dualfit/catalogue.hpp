// The measures, under their Python names. A constraint is one line:
//
//   recall().by("race") >= 0.7
//   demographic_parity("sex") <= 0.02
//   log_loss().where("age", between(18, 30)) <= 1.1 * log_loss()
//
// What may not be written is refused when a Problem is made.
#pragma once

#include "dualfit/measure.hpp"

namespace dualfit {

/// Any measure by its name, with the measure and the number that it takes, if it takes them.
Measure named(std::string name, double number = 0);
Measure named(std::string name, Measure inner, double number = 0);

// Losses.
inline Measure log_loss() { return named("log_loss"); }  ///< in nats
inline Measure hinge() { return named("hinge"); }
inline Measure brier() { return named("brier"); }
inline Measure squared_error() { return named("squared_error"); }  ///< with no half
inline Measure absolute_error() { return named("absolute_error"); }
inline Measure poisson() { return named("poisson"); }
inline Measure gamma() { return named("gamma"); }
inline Measure tweedie(double power) { return named("tweedie", power); }
inline Measure balance() { return named("balance"); }
inline Measure huber(double delta = 1.0) { return named("huber", delta); }
inline Measure pinball(double quantile = 0.5) { return named("pinball", quantile); }
/// A classifier's is its mean probability.
inline Measure mean_prediction() { return named("mean_prediction"); }
/// The distance between the mean probability and the base rate.
inline Measure calibration() { return named("calibration"); }
Measure custom_loss(std::shared_ptr<const CustomLoss> loss);

class Model;
/// A file holds no code. Given the objective and constraints that a loaded model was trained for,
/// this returns it with its custom losses, so that it can evaluate and certify.
Model with_custom_losses(const Model& model, std::optional<Measure> objective,
                         std::vector<Constraint> constraints);

// Rates.
inline Measure accuracy() { return named("accuracy"); }
inline Measure error_rate() { return named("error_rate"); }
inline Measure positive_rate() { return named("positive_rate"); }
inline Measure recall() { return named("recall"); }
inline Measure false_positive_rate() { return named("false_positive_rate"); }
inline Measure false_negative_rate() { return named("false_negative_rate"); }
inline Measure precision() { return named("precision"); }
/// The weighted harmonic mean of precision and recall. To maximise it, minimise -f_score().
inline Measure f_score(double beta = 1.0) { return named("f_score", beta); }
/// The share of rows whose prediction differs from the earlier decision in `column`.
Measure churn(std::string column);

// These compare the predictions for each row with `column` set to a, and set to b.
Measure counterfactual_kl(std::string column, Value a, Value b);
Measure counterfactual_flip_rate(std::string column, Value a, Value b);
/// The mean absolute change in the probability or prediction when `column` grows by `step`.
Measure sensitivity(std::string column, double step);

// Shapes of the score, for every input. `order` ranks the levels of a text column.
Constraint increasing(std::string column, std::vector<Value> order = {});
Constraint decreasing(std::string column, std::vector<Value> order = {});
Constraint convex(std::string column);
Constraint concave(std::string column);
/// The most that the score moves for each unit of the column.
Measure slope(std::string column);

// Over groups. With no `by`, the groups are the intersections of the sensitive columns.
/// The largest minus smallest.
inline Measure gap(Measure measure, Names by = {}) {
  return named("gap", std::move(measure)).by(std::move(by));
}
/// The smallest over largest.
inline Measure ratio(Measure measure, Names by = {}) {
  return named("ratio", std::move(measure)).by(std::move(by));
}
/// The largest distance from the overall value.
inline Measure deviation(Measure measure, Names by = {}) {
  return named("deviation", std::move(measure)).by(std::move(by));
}
inline Measure demographic_parity(Names by = {}) {
  return named("demographic_parity").by(std::move(by));
}
inline Measure equal_opportunity(Names by = {}) {
  return named("equal_opportunity").by(std::move(by));
}
inline Measure equalized_odds(Names by = {}) { return named("equalized_odds").by(std::move(by)); }

/// The mean of a loss over the worst `alpha` share of rows.
inline Measure cvar(Measure measure, double alpha) {
  return named("cvar", std::move(measure), alpha);
}

/// The largest value of a loss on any row, apart from a share `but` of them.
inline Measure every(Measure measure, double but = 0) {
  return named("every", std::move(measure), but);
}

/// How many columns the model reads. Model::columns() lists them.
inline Measure columns_used() { return named("columns_used"); }

Measure operator+(const Measure& a, const Measure& b);
Measure operator+(const Measure& measure, double constant);
Measure operator+(double constant, const Measure& measure);
Measure operator-(const Measure& a, const Measure& b);
Measure operator-(const Measure& measure, double constant);
Measure operator-(double constant, const Measure& measure);
Measure operator-(const Measure& measure);
Measure operator*(double factor, const Measure& measure);
Measure operator*(const Measure& measure, double factor);
Measure operator/(const Measure& measure, double divisor);

Constraint operator<=(Measure measure, double limit);
Constraint operator>=(Measure measure, double limit);
Constraint operator==(Measure measure, double limit);
Constraint operator<=(const Measure& a, const Measure& b);
Constraint operator>=(const Measure& a, const Measure& b);
Constraint operator==(const Measure& a, const Measure& b);

}  // namespace dualfit
