// What the library throws. A hard problem is no error: it comes back as a status.
#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace dualfit {

/// Bad input. The message names the column, row or argument, and the remedy.
class Error : public std::invalid_argument {
 public:
  /// Where in the table the fault lies.
  struct Place {
    std::optional<std::size_t> row;  ///< unlabeled rows follow the others
    std::optional<std::string> column;
    /// The words of the message that name the row, for a caller who counts rows in another way.
    std::size_t row_begin = 0, row_end = 0;
  };

  using std::invalid_argument::invalid_argument;
  Error(const std::string& message, Place where)
      : std::invalid_argument(message), place(std::move(where)) {}

  Place place;
};

/// The caller raised the flag in Resources::cancel.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("The call was cancelled.") {}
};

}  // namespace dualfit
