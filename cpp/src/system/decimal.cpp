#include "system/decimal.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace dualfit::detail::os {

constexpr int kLongest = 48;

#ifdef __cpp_lib_to_chars

std::string write_decimal(double number, bool scientific) {
  char buffer[kLongest];
  const auto format = scientific ? std::chars_format::scientific : std::chars_format::fixed;
  return {buffer, std::to_chars(buffer, buffer + sizeof buffer, number, format).ptr};
}

std::optional<double> read_decimal(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) return {};
  return number;
}

#else  // GCC 10 and libc++. The C library is given no decimal mark, so its locale plays no part.

namespace {

constexpr int kExactDigits = 17;
constexpr long long kLargestExponent = 1'000'000'000;

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

bool take(std::string_view& text, std::string_view any) {
  const bool found = !text.empty() && any.find(text[0]) != any.npos;
  text.remove_prefix(found);
  return found;
}

double value_of(const std::string& digits, long long power) {
  return std::strtod((digits + "e" + std::to_string(power)).c_str(), nullptr);
}

/// The fewest digits that read back, and the power of ten of the first.
std::pair<std::string, int> shortest(double size) {
  for (int decimals = 0;; ++decimals) {
    char buffer[kLongest];
    std::snprintf(buffer, sizeof buffer, "%.*e", decimals, size);
    const std::string_view text = buffer;
    const std::size_t e = text.rfind('e');
    const int power = std::atoi(buffer + e + 1);
    const std::string nearest = text[0] + std::string(text.substr(e - decimals, decimals));
    // Above a power of two doubles lie further apart, so the next digits up may read back instead.
    for (const std::string& digits : {nearest, std::to_string(std::stoull(nearest) + 1)}) {
      if (decimals + 1 == kExactDigits || value_of(digits, power - decimals) == size)
        return {digits, power};
    }
  }
}

}  // namespace

std::string write_decimal(double number, bool scientific) {
  const std::string sign = std::signbit(number) ? "-" : "";
  if (std::isinf(number)) return sign + "inf";
  auto [digits, power] = shortest(std::abs(number));
  const int whole = scientific ? 1 : std::max(power + 1, 1);
  if (!scientific && power < 0) digits.insert(0, -power, '0');
  digits.resize(std::max<std::size_t>(digits.size(), whole), '0');
  if (digits.size() > static_cast<std::size_t>(whole)) digits.insert(whole, ".");
  char exponent[kLongest] = "";
  if (scientific) std::snprintf(exponent, sizeof exponent, "e%+03d", power);
  return sign + digits + exponent;
}

std::optional<double> read_decimal(std::string_view text) {
  const double sign = take(text, "-") ? -1 : 1;
  std::string digits(take_digits(text));
  const std::string_view decimals = take(text, ".") ? take_digits(text) : "";
  long long power = 0;
  if (take(text, "eE")) {
    const bool down = !take(text, "+") && take(text, "-");
    const std::string_view exponent = take_digits(text);
    if (exponent.empty()) return {};
    for (const char digit : exponent) power = std::min(10 * power + digit - '0', kLargestExponent);
    power = down ? -power : power;
  }
  if ((digits += decimals).empty() || !text.empty()) return {};
  const double size = value_of(digits, power - static_cast<long long>(decimals.size()));
  if (std::isinf(size) || (size == 0 && digits.find_first_not_of('0') != digits.npos)) return {};
  return sign * size;
}

#endif

}  // namespace dualfit::detail::os
