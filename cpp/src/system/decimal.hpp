// Doubles as decimal text, exactly and whatever the locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace dualfit::detail::os {

/// The shortest text that reads back as this number, which is not NaN.
std::string write_decimal(double number, bool scientific);
/// None unless all of the text is one finite number that does not underflow.
std::optional<double> read_decimal(std::string_view text);

}  // namespace dualfit::detail::os
