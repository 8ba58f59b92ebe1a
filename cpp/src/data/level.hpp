// A text column may arrive as numbers, such as grades read from another file.
#pragma once

#include "base/text.hpp"

namespace dualfit::detail {

/// The number that stands for this level, if any does.
inline std::optional<double> level_number(const std::string& level) {
  return level == "True" ? 1.0 : level == "False" ? 0.0 : parse_number(level);
}

}  // namespace dualfit::detail
