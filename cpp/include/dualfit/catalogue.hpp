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

// Losses.
Measure log_loss();  ///< in nats
Measure hinge();
Measure brier();
Measure squared_error();  ///< with no half
Measure absolute_error();
Measure huber(double delta = 1.0);
Measure pinball(double quantile = 0.5);
Measure mean_prediction();  ///< a classifier's is its mean probability
Measure custom_loss(std::shared_ptr<const CustomLoss> loss);

class Model;
/// A file holds no code. Given the objective and constraints that a loaded model was trained for,
/// this returns it with its custom losses, so that it can evaluate and certify.
Model with_custom_losses(const Model& model, std::optional<Measure> objective,
                         std::vector<Constraint> constraints);

// Rates.
Measure accuracy();
Measure error_rate();
Measure positive_rate();
Measure recall();
Measure false_positive_rate();
Measure false_negative_rate();
Measure precision();
/// The share of rows whose prediction differs from the earlier decision in `column`.
Measure churn(std::string column);

// These compare the predictions for each row with `column` set to a, and set to b.
Measure counterfactual_kl(std::string column, Value a, Value b);
Measure counterfactual_flip_rate(std::string column, Value a, Value b);

// Over groups. With no `by`, the groups are the intersections of the sensitive columns.
Measure gap(Measure measure, Names by = {});        ///< largest minus smallest
Measure ratio(Measure measure, Names by = {});      ///< smallest over largest
Measure deviation(Measure measure, Names by = {});  ///< largest distance from the overall value
Measure demographic_parity(Names by = {});
Measure equal_opportunity(Names by = {});
Measure equalized_odds(Names by = {});

/// The mean of a loss over the worst `alpha` share of rows.
Measure cvar(Measure measure, double alpha);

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
