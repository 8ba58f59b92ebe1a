#include "base/text.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

#include "system/decimal.hpp"

namespace dualfit::detail {
namespace {

constexpr std::size_t kListed = 8;
constexpr std::size_t kLongestCompared = 200;

/// Levenshtein's distance, blind to case.
std::size_t distance(const std::string& a, const std::string& b) {
  const auto fold = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replace = diagonal + (fold(c) != fold(b[j]));
      diagonal = row[j + 1];
      row[j + 1] = std::min({replace, row[j] + 1, row[j + 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string number_text(double number) {
  if (std::isnan(number)) return "nan";
  const double size = std::abs(number);
  const bool plain = size == 0 || (size >= 1e-4 && size < 1e16);
  return os::write_decimal(number + 0.0, !plain);
}

std::string rough_text(double number) {
  const double scale = std::pow(10, 3 - std::floor(std::log10(std::abs(number))));
  const double digits = std::round(number * scale);
  if (!std::isfinite(digits)) return number_text(number);
  return number_text(scale < 1 ? digits * std::round(1 / scale) : digits / scale);
}

std::optional<double> parse_number(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '+')) text.remove_prefix(1);
  while (!text.empty() && text.back() == ' ') text.remove_suffix(1);
  return os::read_decimal(text);
}

std::string quote(std::string_view text) {
  std::string out = "'";
  for (char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if (code < 32 || code == 127) {
      out += {'\\', 'x', "0123456789abcdef"[code / 16], "0123456789abcdef"[code % 16]};
      continue;
    }
    if (c == '\'' || c == '\\') out += '\\';
    out += c;
  }
  return out + "'";
}

std::string level_text(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value.data)) return *flag ? "True" : "False";
  if (const auto* number = std::get_if<double>(&value.data)) return number_text(*number);
  return std::get<std::string>(value.data);
}

std::string literal(const Value& value) {
  const std::string text = level_text(value);
  const std::optional<double> number = as_number(value);
  if (!number) return quote(text);
  // An integer this large would be read back as a name, since a float could not hold every such.
  return std::abs(*number) > 0x1p53 && std::abs(*number) < 1e16 ? text + ".0" : text;
}

std::optional<double> as_number(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value.data)) return *flag ? 1.0 : 0.0;
  if (const auto* number = std::get_if<double>(&value.data)) return *number;
  return {};
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) text += separator;
    text += parts[i];
  }
  return text;
}

std::string some_of(const std::vector<std::string>& names) {
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min(names.size(), kListed); ++i)
    shown.push_back(quote(names[i]));
  return join(shown) +
         (names.size() > kListed ? concat(" and ", names.size() - kListed, " more") : "");
}

std::string suggest(const std::string& wrong, const std::vector<std::string>& names) {
  const std::string* nearest = nullptr;
  std::size_t least = 2 + wrong.size() / 4;
  const bool comparable = wrong.size() <= kLongestCompared && !parse_number(wrong);
  for (const std::string& name : names) {
    if (!comparable || name.size() > kLongestCompared) continue;
    if (const std::size_t d = distance(wrong, name); d < least) least = d, nearest = &name;
  }
  if (nearest) return concat("Did you mean ", quote(*nearest), "?");
  return names.empty() ? "There are none." : concat("Choose from ", some_of(names), ".");
}

void note_once(std::vector<std::string>& list, const std::string& text) {
  if (std::find(list.begin(), list.end(), text) == list.end()) list.push_back(text);
}

}  // namespace dualfit::detail
