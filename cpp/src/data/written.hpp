// Numbers as people write them. Every way into a model reads text as a number through this file.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "base/memory.hpp"

namespace dualfit::detail {

/// How a column's numbers were written in training, so that later text is read the same way.
struct NumberForm {
  /// "." or ",", which decides text that reads both ways, such as 1.200. Empty if it is unknown.
  std::string decimal;
  /// "%", which divides by 100, or a currency sign. Empty for bare numbers.
  std::string symbol;
  /// Among percentages, a bare number is taken for a fraction only up to this size.
  double bare_limit = 0;
  /// Whether true and false stand for 1 and 0.
  bool flags = false;
};

/// By the name of the column.
using NumberForms = std::map<std::string, NumberForm>;

/// What a piece of text says by itself.
struct Written {
  enum Kind {
    missing,
    word,
    flag,      ///< true or false
    whole,     ///< the same under both decimal marks
    code,      ///< whole, but with a leading zero, or with more digits than a double keeps
    point,     ///< a number only under a decimal point
    comma,     ///< a number only under a decimal comma
    doubtful,  ///< such as 1,234
    kinds
  };
  Kind kind = word;
  double with_point = kNaN, with_comma = kNaN;
  std::string_view symbol;
};

/// Longer text is no number. With room for this and kFoldSlack, `scratch` never allocates.
inline constexpr std::size_t kLongestNumber = 400;

Written read_written(std::string_view text, std::string& scratch);

/// Whether folded text stands for a missing value in any kind of column.
bool means_missing(std::string_view key);

/// A number, NaN for a missing one, or else the rest of a sentence that starts with the text.
struct Reading {
  double value = kNaN;
  const char* problem = nullptr;
};

Reading read_number(const Written& written, const NumberForm& form);
/// The same for a value that arrives as a number.
Reading read_number(double number, const NumberForm& form);

/// What the cells of a column show together.
struct Survey {
  void add(const Written& written, std::size_t count = 1);
  /// The decimal mark that most of them prove, if any does.
  std::string decimal() const;
  /// The form to read them with: their own proof outweighs what training knew.
  NumberForm settle(NumberForm trained) const;

  std::array<std::size_t, Written::kinds> rows = {};  ///< of each kind
  std::string_view symbol;                            ///< the first
};

}  // namespace dualfit::detail
