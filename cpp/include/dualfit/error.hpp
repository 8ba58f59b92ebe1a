// What the library throws. A hard problem is no error: it comes back as a status.
#pragma once

#include <stdexcept>

namespace dualfit {

/// Bad input. The message names the column, row or argument, and the remedy.
class Error : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace dualfit
