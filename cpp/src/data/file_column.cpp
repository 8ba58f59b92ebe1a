#include "data/file_column.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <unordered_map>

#include "base/text.hpp"

namespace dualfit::detail {
namespace {

constexpr std::uint64_t kMixer = 0x9E3779B97F4A7C15;
/// Times this, a word has the sum of its bytes in the highest.
constexpr std::uint64_t kEachByte = 0x0101010101010101;

std::uint64_t load(const void* from) {
  std::uint64_t word = 0;
  std::memcpy(&word, from, sizeof word);
  return word;
}

}  // namespace

std::pair<std::size_t, std::size_t> find_breaks(std::string_view text, char separator,
                                                std::int32_t* out) {
  using Lanes = char __attribute__((vector_size(16)));
  std::int32_t* next = out;
  *next++ = -1;
  std::size_t at = 0, lines = 0;
  // A bit for each of 64 bytes, so that the loop over them is mispredicted once.
  for (; at + 64 <= text.size(); at += 64) {
    std::uint64_t found = 0;
    Lanes feeds = {};
    for (int i = 0; i < 64; i += sizeof(Lanes)) {
      Lanes bytes;
      std::memcpy(&bytes, &text[at + i], sizeof bytes);
      const auto hits = (bytes == separator) | (bytes == '\n');
      feeds -= reinterpret_cast<Lanes>(bytes == '\n');
      for (int half = 0; half < 16; half += 8) {
        const std::uint64_t flags = load(reinterpret_cast<const char*>(&hits) + half);
        found |= ((flags & 0x8040201008040201) * kEachByte >> 56) << (i + half);
      }
    }
    lines += (load(&feeds) + load(reinterpret_cast<const char*>(&feeds) + 8)) * kEachByte >> 56;
    for (; found != 0; found &= found - 1)
      *next++ = static_cast<std::int32_t>(at + __builtin_ctzll(found));
  }
  for (; at < text.size(); ++at) {
    if (text[at] == separator || text[at] == '\n') *next++ = static_cast<std::int32_t>(at);
  }
  return {next - out, lines + std::count(text.end() - text.size() % 64, text.end(), '\n')};
}

std::uint8_t FileColumn::add_new(std::string_view cell, std::size_t slot, const Key& key) {
  bytes_ += cell;
  starts_.push_back(bytes_.size());
  if (keys_.size() == kShared) return kShared;
  keys_.push_back(key);
  slots_[slot] = static_cast<std::uint8_t>(keys_.size());
  return slots_[slot] - 1;
}

/// Key::kBytes must be readable at `from`. Masking them spares a branch on each cell's length.
template <bool kAnyLength>
inline std::uint8_t FileColumn::code(std::string_view cell, const char* from) {
  static constexpr std::uint64_t kMask[8] = {~0ULL, ~0ULL, ~0ULL, ~0ULL};
  const bool whole = !kAnyLength || cell.size() <= Key::kBytes;
  const char* const mask =
      reinterpret_cast<const char*>(kMask) + Key::kBytes - (whole ? cell.size() : Key::kBytes);
  const auto word = [from, mask](int at) {
    return kAnyLength || at == 0 ? load(from + at) & load(mask + at) : 0;
  };
  const std::uint64_t a = word(0), b = word(8), c = word(16), d = word(24);
  const std::uint64_t tail = whole ? 0 : load(&cell.back() - 7);
  std::size_t slot = (a + 3 * b + c + d + tail) * kMixer >> (64 - kSlotBits);
  for (; slots_[slot] != 0; slot = (slot + 1) % sizeof slots_) {
    const std::uint8_t known = slots_[slot] - 1;
    const Key& key = keys_[known];
    const std::uint64_t rest = kAnyLength ? (key.b ^ b) | (key.c ^ c) | (key.d ^ d) : 0;
    if (key.a == a && key.size == cell.size() && rest == 0 && (whole || text(known) == cell))
      return known;
  }
  return add_new(cell, slot, {a, b, c, d, cell.size()});
}

void FileColumn::add(const TextSpans& cells) {
  const auto [bytes, starts, ends, count, stride, gap] = cells;
  if (size() + count > INT32_MAX) fail("A file may have at most ", INT32_MAX, " rows.");
  codes_.resize(size() + count);
  std::uint8_t* const out = codes_.data() + size() - count;
  const char* const first = bytes.data() + gap;
  const auto room = static_cast<std::ptrdiff_t>(bytes.size() - Key::kBytes - gap);
  // Three loops: while cells are short, then any, and then those too near the end to read past.
  std::size_t i = 0;
  std::ptrdiff_t at = 0;
  for (; i < count && ends[at] <= room && ends[at] - starts[at] - gap <= 8; ++i, at += stride) {
    const std::string_view cell(first + starts[at], ends[at] - starts[at] - gap);
    ++uses_[out[i] = code<false>(cell, cell.data())];
  }
  for (; i < count && ends[at] <= room; ++i, at += stride) {
    const std::string_view cell(first + starts[at], ends[at] - starts[at] - gap);
    ++uses_[out[i] = code<true>(cell, cell.data())];
  }
  for (char padded[Key::kBytes] = {}; i < count; ++i, at += stride) {
    const std::string_view cell = bytes.substr(starts[at] + gap, ends[at] - starts[at] - gap);
    cell.copy(padded, Key::kBytes);
    ++uses_[out[i] = code<true>(cell, padded)];
  }
}

void FileColumn::cut(std::size_t rows) {
  for (; size() > rows; codes_.pop_back()) --uses_[codes_.back()];
}

std::string_view FileColumn::at(std::size_t row) const {
  if (codes_.at(row) < kShared) return text(codes_[row]);
  return text(kShared + std::count(codes_.data(), codes_.data() + row, kShared));
}

/// Calls take(row, make(what its text says)), with one `make` for all the rows of a shared text.
template <class Make, class Take>
void FileColumn::each_row(const Make& make, const Take& take) const {
  std::string scratch;
  std::vector<decltype(make(Written{}))> shared;
  for (std::size_t k = 0; k < keys_.size(); ++k)
    shared.push_back(make(read_written(text(k), scratch)));
  for (std::size_t r = 0, next = kShared; r < size(); ++r) {
    const std::uint8_t k = codes_[r];
    k < kShared ? take(r, shared[k]) : take(r, make(read_written(text(next++), scratch)));
  }
}

Survey FileColumn::survey() const {
  Survey survey;
  std::string scratch;
  for (std::size_t k = 0; k < keys_.size() + uses_[kShared]; ++k)
    survey.add(read_written(text(k), scratch), k < kShared ? uses_[k] : 1);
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

std::pair<std::vector<std::string_view>, std::vector<std::size_t>> FileColumn::distinct(
    std::int32_t* out) const {
  std::vector<std::string_view> texts;
  std::vector<std::size_t> rows;
  for (std::size_t k = 0; k < keys_.size() && uses_[k] > 0; ++k)
    texts.push_back(text(k)), rows.push_back(uses_[k]);
  std::copy(codes_.begin(), codes_.end(), out);
  std::unordered_map<std::string_view, std::int32_t> later;
  for (std::size_t r = 0, next = kShared; next < kShared + uses_[kShared]; ++r) {
    if (codes_[r] < kShared) continue;
    const auto [place, fresh] = later.try_emplace(text(next++), count_of(texts));
    if (fresh) texts.push_back(place->first), rows.push_back(0);
    ++rows[out[r] = place->second];
  }
  return {std::move(texts), std::move(rows)};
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
