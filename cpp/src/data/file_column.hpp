// The loops over a file's cells: text to numbers or codes, and predictions to lines.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "data/written.hpp"

namespace dualfit::detail {

/// One column of a file. Its first few different texts are stored, and parsed, once each.
class FileColumn {
 public:
  void add(std::string_view text);
  /// Takes a stretch of text as Arrow lays it out.
  void add(const std::int32_t* offsets, std::size_t count, const char* bytes);
  /// Keeps only the first rows.
  void cut(std::size_t rows) { codes_.resize(std::min(rows, size())); }

  std::size_t size() const { return codes_.size(); }
  std::string_view at(std::size_t row) const { return text(codes_.at(row)); }

  Survey survey() const;
  void kinds(std::uint8_t* out) const;
  /// A cell that has a problem becomes NaN. Returns the first such row and its problem, or null.
  std::pair<std::size_t, const char*> numbers(const NumberForm& form, double* out) const;
  /// Writes a code for each row, and returns the text of each code, in order of first appearance.
  std::vector<std::string_view> distinct(std::int32_t* out) const;

 private:
  static constexpr int kShared = 255, kSlotBits = 11;
  /// With its length, these two words are the whole of a text of up to 16 bytes.
  struct Key {
    std::uint64_t first = 0, last = 0;
    std::size_t size = 0;
  };

  std::uint32_t code(std::string_view text);
  std::string_view text(std::uint32_t code) const {
    return {bytes_.data() + starts_[code], starts_[code + 1] - starts_[code]};
  }
  template <class Make, class Take>
  void each_row(const Make& make, const Take& take) const;

  std::vector<std::uint32_t> codes_;
  std::string bytes_;
  std::vector<std::size_t> starts_ = {0};
  std::vector<Key> keys_;                    // of the shared texts, whose codes come first
  std::uint8_t slots_[1 << kSlotBits] = {};  // an open hash table of their codes, plus 1
};

/// Numbers, or else codes into text that is ready to be written.
struct OutputColumn {
  const double* numbers = nullptr;
  const std::int32_t* codes = nullptr;
  std::vector<std::string> texts;
};

/// Comma-separated lines. Numbers keep every digit.
std::string join_rows(const std::vector<OutputColumn>& columns, std::size_t rows);

}  // namespace dualfit::detail
