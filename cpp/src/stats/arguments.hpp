// Argument checks of the confidence bounds. Each test is written so that NaN fails it.
#pragma once

#include <cmath>
#include <cstdint>
#include <sstream>
#include <stdexcept>

namespace dualfit::detail {

template <class Value>
void require_argument(bool holds, const char* name, const char* rule, Value value) {
  if (holds) return;
  std::ostringstream message;
  message.precision(15);
  message << name << " must be " << rule << ", got " << value;
  throw std::invalid_argument(message.str());
}

inline void require_open_unit(const char* name, double value) {
  require_argument(value > 0 && value < 1, name, "strictly between 0 and 1", value);
}

inline void require_closed_unit(const char* name, double value) {
  require_argument(value >= 0 && value <= 1, name, "between 0 and 1", value);
}

inline void require_finite(const char* name, double value) {
  require_argument(std::isfinite(value), name, "finite", value);
}

inline void require_non_negative(const char* name, double value) {
  require_argument(std::isfinite(value) && value >= 0, name, "finite and at least 0", value);
}

inline void require_positive(const char* name, double value) {
  require_argument(std::isfinite(value) && value > 0, name, "finite and positive", value);
}

// A binomial tail costs O(sqrt n), so the cap keeps every call quick.
inline void require_trials(std::int64_t n) {
  require_argument(n >= 0 && n <= 10'000'000'000'000, "n", "between 0 and 1e13", n);
}

}  // namespace dualfit::detail
