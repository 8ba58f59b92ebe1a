// What the library throws. A hard problem is no error: it comes back as a status.
#pragma once

#include <stdexcept>

namespace dualfit {

/// Bad input. The message names the column, row or argument, and the remedy.
class Error : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// The caller raised the flag in Resources::cancel.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("The call was cancelled.") {}
};

}  // namespace dualfit
