// How much margin, and how many rows, a certificate needs. These affect only the chance of passing
// (the target is 1 - beta), never validity. Numbers of rows count the group's own rows, and are
// doubles because they may be expected counts, or too large for an integer.
#pragma once

namespace dualfit::detail {

// z(delta) * sigma / sqrt(n): the one-sided width of a mean's bound, in the normal approximation.
double normal_width(double sigma, double n, double delta);

// How far inside its limit to train each of `n_active` constraints. `width` is the predicted width
// of its certificate and `sigma` its per-row deviation; neither may come from the held-out rows.
double training_margin(double width, double sigma, double n_holdout, double n_train, int n_active,
                       double beta);

// The fewest rows that can certify a rate <= limit, which they do if they hold no event.
double sample_size_zero_events(double limit, double delta);

// About how many rows tell a true rate from `limit`, on whichever side of it the rate lies.
double sample_size_rate(double rate, double limit, double delta, double beta);

// The same for any mean with per-row deviation `sigma`, at a distance `slack` from its limit.
double sample_size_normal(double sigma, double slack, double delta, double beta);

}  // namespace dualfit::detail
