// Exact confidence bounds on a rate, from k events in n independent, unweighted rows.
#pragma once

#include <cstdint>

namespace dualfit::detail {

// One-sided Clopper-Pearson bounds, each wrong with probability at most delta. n = 0 gives [0, 1].
double clopper_pearson_upper(std::int64_t k, std::int64_t n, double delta);
double clopper_pearson_lower(std::int64_t k, std::int64_t n, double delta);

// The largest k whose upper bound is at most `limit`; -1 if even k = 0 is too many.
std::int64_t most_events_allowed(std::int64_t n, double limit, double delta);

// The probability that n rows whose true rate is `rate` give an upper bound of at most `limit`.
double clopper_pearson_power(std::int64_t n, double rate, double limit, double delta);

}  // namespace dualfit::detail
