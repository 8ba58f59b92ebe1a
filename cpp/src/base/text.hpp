// Text for messages and for the text form of constraints. None of it depends on the locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "dualfit/error.hpp"
#include "dualfit/table.hpp"

namespace dualfit::detail {

/// The shortest text that reads back as this number, in Python's spelling but for "1" over "1.0".
std::string number_text(double number);
/// To four digits, for a message.
std::string rough_text(double number);
std::optional<double> parse_number(std::string_view text);
/// A Python string literal.
std::string quote(std::string_view text);
/// A Python literal.
std::string literal(const Value& value);
/// The value as a level of a text column.
std::string level_text(const Value& value);
/// The value as a number, unless it is text.
std::optional<double> as_number(const Value& value);

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
/// The first few names, quoted.
std::string some_of(const std::vector<std::string>& names);
/// "Did you mean ...?" if a name is close to `wrong`, and otherwise the first few names.
std::string suggest(const std::string& wrong, const std::vector<std::string>& names);

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text](const auto& part) {
    using Part = std::decay_t<decltype(part)>;
    if constexpr (std::is_floating_point_v<Part>) {
      text += number_text(part);
    } else if constexpr (std::is_integral_v<Part>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

/// As a part of `fail`, this reads "row 7", counted from `first`.
struct RowAt {
  std::size_t row, first = 0;
};

/// As a part of `fail`, this reads as the name in quotes.
struct ColumnAt {
  std::string_view name;
};

/// Throws an Error, which also carries any RowAt and ColumnAt as data.
template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  std::string text;
  Error::Place place;
  const auto append = [&](const auto& part) {
    using Part = std::decay_t<decltype(part)>;
    if constexpr (std::is_same_v<Part, RowAt>) {
      place.row = part.row, place.row_begin = text.size();
      text += concat("row ", part.row - part.first);
      place.row_end = text.size();
    } else if constexpr (std::is_same_v<Part, ColumnAt>) {
      place.column = part.name;
      text += quote(part.name);
    } else {
      text += concat(part);
    }
  };
  (append(parts), ...);
  throw Error(text, std::move(place));
}

/// Adds `text` unless the list has it.
void note_once(std::vector<std::string>& list, const std::string& text);

}  // namespace dualfit::detail
