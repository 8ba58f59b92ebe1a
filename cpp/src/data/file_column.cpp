#include "data/file_column.hpp"

#include <cmath>
#include <cstring>
#include <unordered_map>

#include "base/text.hpp"

namespace dualfit::detail {
namespace {

constexpr std::uint64_t kMixer = 0x9E3779B97F4A7C15;
constexpr std::size_t kWord = sizeof(std::uint64_t);

template <class Word>
std::uint64_t load(const char* from) {
  Word word;
  std::memcpy(&word, from, sizeof word);
  return word;
}

}  // namespace

inline std::uint32_t FileColumn::code(std::string_view cell) {
  const char* const at = cell.data();
  const std::size_t n = cell.size();
  Key key{0, 0, n};
  if (n >= kWord) {
    key.first = load<std::uint64_t>(at), key.last = load<std::uint64_t>(at + n - kWord);
  } else if (n >= kWord / 2) {
    key.first = load<std::uint32_t>(at), key.last = load<std::uint32_t>(at + n - kWord / 2);
  } else if (n > 0) {
    key.first = load<std::uint8_t>(at) << 8 | load<std::uint8_t>(at + n / 2);
    key.last = load<std::uint8_t>(at + n - 1);
  }
  std::size_t slot = (((key.first + n) * kMixer) ^ key.last) * kMixer >> (64 - kSlotBits);
  for (; slots_[slot] != 0; slot = (slot + 1) % sizeof slots_) {
    const std::uint32_t known = slots_[slot] - 1;
    const Key& other = keys_[known];
    if (other.first == key.first && other.last == key.last && other.size == n &&
        (n <= 2 * kWord || text(known) == cell))
      return known;
  }
  if (keys_.size() < kShared)
    keys_.push_back(key), slots_[slot] = static_cast<std::uint8_t>(keys_.size());
  bytes_ += cell;
  starts_.push_back(bytes_.size());
  return static_cast<std::uint32_t>(starts_.size() - 2);
}

void FileColumn::add(std::string_view cell) { codes_.push_back(code(cell)); }

void FileColumn::add(const std::int32_t* offsets, std::size_t count, const char* bytes) {
  if (size() + count > INT32_MAX) fail("A file may have at most ", INT32_MAX, " rows.");
  codes_.resize(size() + count);
  std::uint32_t* const out = codes_.data() + size() - count;
  for (std::size_t i = 0; i < count; ++i)
    out[i] = code({bytes + offsets[i], static_cast<std::size_t>(offsets[i + 1] - offsets[i])});
}

/// Calls take(row, make(what its text says)), with one `make` for all the rows of a shared text.
template <class Make, class Take>
void FileColumn::each_row(const Make& make, const Take& take) const {
  std::string scratch;
  std::vector<decltype(make(Written{}))> shared;
  for (std::uint32_t k = 0; k < keys_.size(); ++k)
    shared.push_back(make(read_written(text(k), scratch)));
  for (std::size_t r = 0; r < size(); ++r) {
    const std::uint32_t k = codes_[r];
    k < kShared ? take(r, shared[k]) : take(r, make(read_written(text(k), scratch)));
  }
}

Survey FileColumn::survey() const {
  std::vector<std::size_t> uses(kShared + 1, 0);
  for (const std::uint32_t k : codes_) ++uses[std::min<std::uint32_t>(k, kShared)];
  Survey survey;
  std::string scratch;
  for (std::uint32_t k = 0; k < keys_.size() + uses[kShared]; ++k)
    survey.add(read_written(text(k), scratch), k < kShared ? uses[k] : 1);
  return survey;
}

void FileColumn::kinds(std::uint8_t* out) const {
  each_row([](const Written& written) { return static_cast<std::uint8_t>(written.kind); },
           [out](std::size_t r, std::uint8_t kind) { out[r] = kind; });
}

std::pair<std::size_t, const char*> FileColumn::numbers(const NumberForm& form, double* out) const {
  std::pair<std::size_t, const char*> fault{0, nullptr};
  each_row([&form](const Written& written) { return read_number(written, form); },
           [&fault, out](std::size_t r, const Reading& reading) {
             out[r] = reading.value;
             if (reading.problem && !fault.second) fault = {r, reading.problem};
           });
  return fault;
}

std::vector<std::string_view> FileColumn::distinct(std::int32_t* out) const {
  std::vector<std::string_view> texts;
  std::unordered_map<std::string_view, std::int32_t> later;
  for (std::size_t r = 0; r < size(); ++r) {
    const std::uint32_t k = codes_[r];
    out[r] = k < kShared ? static_cast<std::int32_t>(k)
                         : later.try_emplace(text(k), count_of(texts)).first->second;
    if (out[r] == count_of(texts)) texts.push_back(text(k));
  }
  return texts;
}

std::string join_rows(const std::vector<OutputColumn>& columns, std::size_t rows) {
  std::string lines;
  for (std::size_t r = 0; r < rows; ++r) {
    for (const OutputColumn& column : columns) {
      if (column.codes) {
        if (column.codes[r] >= 0) lines += column.texts.at(column.codes[r]);
      } else if (const double number = column.numbers[r]; !std::isnan(number)) {
        const std::string text = number_text(number);
        lines += text;
        if (number == std::floor(number) && text.find_first_of("en") == text.npos) lines += ".0";
      }
      lines += &column == &columns.back() ? '\n' : ',';
    }
  }
  return lines;
}

}  // namespace dualfit::detail
