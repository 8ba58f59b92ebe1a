#include "data/written.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "base/fold.hpp"
#include "base/text.hpp"

namespace dualfit::detail {
namespace {

constexpr std::string_view kMissing[] = {"",        "?",     "na",     "n/a",   "n.a",   "nan",
                                         "null",    "<na>",  "\\n",    "#n/a",  "#na",   "#div/0!",
                                         "#value!", "#ref!", "#name?", "#num!", "#null!"};
/// In a text column these are answers.
constexpr std::string_view kMissingNumber[] = {"none", "nil", "missing", "-", "--", "."};
constexpr std::string_view kInfinite[] = {"inf", "infinity", "∞"};
constexpr std::string_view kCurrencies[] = {"$", "€", "£", "¥", "₹", "₩"};
/// So few digits and their power of ten are exact, and so their quotient is correctly rounded.
constexpr int kExactDigits = 15;
constexpr double kTens[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                            1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
constexpr std::size_t kGroup = 3, kExponentDigits = 4;

template <std::size_t N>
bool among(std::string_view text, const std::string_view (&words)[N]) {
  return std::find(words, words + N, text) != words + N;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool take_front(std::string_view& text, std::string_view part) {
  if (text.substr(0, part.size()) != part) return false;
  text.remove_prefix(part.size());
  return true;
}

bool take_back(std::string_view& text, std::string_view part) {
  if (text.size() < part.size() || text.substr(text.size() - part.size()) != part) return false;
  text.remove_suffix(part.size());
  return true;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits =
      text.substr(0, std::find_if_not(text.begin(), text.end(), is_digit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

/// Nearly every number is digits, perhaps with a minus sign and a point.
bool read_bare(std::string_view text, Written& out) {
  const bool negative = !text.empty() && text[0] == '-';
  text.remove_prefix(negative);
  std::uint64_t digits = 0;
  std::size_t mark = text.size();
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (is_digit(text[i])) {
      digits = 10 * digits + (text[i] - '0');
    } else if (text[i] == '.' && mark == text.size() && i + 1 < text.size()) {
      mark = i;
    } else {
      return false;
    }
  }
  if (mark == 0 || text.size() > kLongestNumber) return false;
  const std::size_t decimals = mark < text.size() ? text.size() - mark - 1 : 0;
  const double sign = negative ? -1 : 1, whole = sign * static_cast<double>(digits);
  if (mark + decimals > kExactDigits) {
    out.with_point = sign * parse_number(text).value_or(HUGE_VAL);
  } else {
    out.with_point = decimals == 0 ? whole : whole / kTens[decimals];
  }
  if (decimals == 0) {
    const bool code = !negative && mark > 1 && (text[0] == '0' || out.with_point > 0x1p53);
    out.kind = code ? Written::code : Written::whole, out.with_comma = out.with_point;
  } else if (decimals == kGroup && mark <= kGroup && text[0] != '0') {
    out.kind = Written::doubtful, out.with_comma = whole;
  } else {
    out.kind = Written::point;
  }
  return true;
}

/// The unsigned number times 10^power under one decimal mark, or NaN if it does not read so.
double read_under(std::string_view text, char mark, int power) {
  char bare[kLongestNumber + 2 * kFoldSlack], *end = bare;
  const auto keep = [&end](std::string_view part) {
    end = std::copy(part.begin(), part.end(), end);
  };
  std::string_view group = take_digits(text);
  keep(group);
  const char separator = text.empty() ? mark : text[0];
  if (separator != mark && std::string_view(".,' ").find(separator) != std::string_view::npos) {
    if (group.empty() || group.size() > kGroup || group[0] == '0') return kNaN;
    // India groups by two above the thousands: 1,23,456.
    bool threes = true, twos = separator == ',' && group.size() < kGroup;
    while (take_front(text, {&separator, 1})) {
      keep(group = take_digits(text));
      const bool last = text.empty() || text[0] != separator;
      threes &= group.size() == kGroup, twos &= group.size() == (last ? kGroup : kGroup - 1);
    }
    if (!threes && !twos) return kNaN;
  }
  if (take_front(text, {&mark, 1})) {
    group = take_digits(text);
    power -= static_cast<int>(group.size());
    keep(group);
  }
  if (end == bare) return kNaN;
  if (take_front(text, "e")) {
    const bool down = take_front(text, "-");
    if (!down) take_front(text, "+");
    group = take_digits(text);
    if (group.empty() || group.size() > kExponentDigits) return kNaN;
    power += (down ? -1 : 1) * static_cast<int>(*parse_number(group));
  }
  if (!text.empty()) return kNaN;
  keep("e"), keep(std::to_string(power));
  return parse_number({bare, static_cast<std::size_t>(end - bare)})
      .value_or(power < 0 ? 0 : HUGE_VAL);
}

std::string_view take_symbol(std::string_view& text) {
  if (take_back(text, "%")) return take_back(text, " "), "%";
  for (const std::string_view currency : kCurrencies) {
    if (take_front(text, currency)) return take_front(text, " "), currency;
    if (take_back(text, currency)) return take_back(text, " "), currency;
  }
  return {};
}

/// -1 or 1, or 0 if there is no sign.
int take_sign(std::string_view& text) {
  if (text.size() > 1 && text.front() == '(' && take_back(text, ")"))
    return text.remove_prefix(1), -1;
  if (take_front(text, "-") || take_back(text, "-")) return -1;
  return take_front(text, "+");
}

Written read_folded(std::string_view text) {
  Written out;
  if (means_missing(text) || among(text, kMissingNumber)) {
    out.kind = Written::missing;
  } else if (text == "true" || text == "false") {
    out.kind = Written::flag, out.with_point = out.with_comma = text == "true";
  }
  if (out.kind != Written::word || text.size() > kLongestNumber || read_bare(text, out)) return out;
  // The sign may stand on either side of the symbol: -$5 or $-5.
  int sign = take_sign(text);
  const std::string_view symbol = take_symbol(text);
  if (sign == 0) sign = take_sign(text);
  const auto under = [&](char mark) {
    const double size =
        among(text, kInfinite) ? HUGE_VAL : read_under(text, mark, symbol == "%" ? -2 : 0);
    return sign < 0 ? -size : size;
  };
  out.with_point = under('.'), out.with_comma = under(',');
  if (std::isnan(out.with_point) && std::isnan(out.with_comma)) return out;
  out.symbol = symbol;
  out.kind = std::isnan(out.with_comma)         ? Written::point
             : std::isnan(out.with_point)       ? Written::comma
             : out.with_point == out.with_comma ? Written::whole
                                                : Written::doubtful;
  return out;
}

Reading refusal(const char* problem) { return {kNaN, problem}; }

constexpr const char* kLostPercent =
    "has no % sign, but the column holds percentages. Write 19 percent as 19%.";

Reading with_symbol(double value, const Written& written, const NumberForm& form) {
  if (written.symbol == form.symbol) return {value};
  if (written.symbol.empty()) {
    // Written without a fraction, even 1 is as likely to mean 1%.
    const bool whole = written.with_point == written.with_comma && std::abs(value) >= 1;
    return form.symbol == "%" && whole ? refusal(kLostPercent) : read_number(value, form);
  }
  if (!form.symbol.empty())
    return refusal("is not in the unit of the column's other values. Use one unit throughout.");
  if (written.symbol != "%") return {value};
  return refusal("is a percentage, but the column holds bare numbers. Write it as those are.");
}

}  // namespace

bool means_missing(std::string_view key) { return among(key, kMissing); }

Written read_written(std::string_view text, std::string& scratch) {
  if (Written bare; read_bare(text, bare)) return bare;
  fold(text, scratch, kLongestNumber);
  return read_folded(scratch);
}

Reading read_number(const Written& written, const NumberForm& form) {
  if (written.kind == Written::missing) return {};
  if (written.kind == Written::word || (written.kind == Written::flag && !form.flags))
    return refusal("is not a number. Correct it, or leave the cell empty.");
  // With no mark on record, a point is a decimal point, as in every programming language.
  if (form.decimal.empty() && written.kind == Written::doubtful &&
      std::abs(written.with_point) > std::abs(written.with_comma))
    return refusal("may have a decimal comma or a thousands separator. Write it with neither.");
  const bool comma = !form.decimal.empty() && form.decimal[0] == ',';
  const double value = comma ? written.with_comma : written.with_point;
  if (std::isnan(value)) {
    return refusal(comma ? "does not fit the column's decimal comma. Write its numbers one way."
                         : "does not fit the column's decimal point. Write its numbers one way.");
  }
  if (std::isinf(value)) return refusal("is not finite. Correct it, or leave the cell empty.");
  return with_symbol(value, written, form);
}

Reading read_number(double number, const NumberForm& form) {
  const bool lost = std::abs(number) > form.bare_limit && form.symbol == "%";
  return lost ? refusal(kLostPercent) : Reading{number};
}

void Survey::add(const Written& written, std::size_t count) {
  rows[written.kind] += count;
  if (symbol.empty() && count > 0) symbol = written.symbol;
}

std::string Survey::decimal() const {
  return rows[Written::comma] > rows[Written::point] ? "," : rows[Written::point] > 0 ? "." : "";
}

NumberForm Survey::settle(NumberForm trained) const {
  if (!decimal().empty()) trained.decimal = decimal();
  if (symbol == "%") {
    trained.bare_limit = 0;  // beside a % sign, a bare number has lost its own
  } else if (trained.symbol.empty()) {
    trained.symbol = symbol;
  }
  return trained;
}

}  // namespace dualfit::detail
