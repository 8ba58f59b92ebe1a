// The loops over a file's cells: text to numbers or codes, and predictions to lines.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "data/written.hpp"

namespace dualfit::detail {

/// Cell i lies in `bytes` from starts[i * stride] + gap up to ends[i * stride].
struct TextSpans {
  std::string_view bytes;
  const std::int32_t *starts, *ends;
  std::size_t count;
  std::ptrdiff_t stride = 1;
  int gap = 0;
};

/// Writes -1 and then the place of each separator and line feed, given room for one more than
/// `text` has bytes. Returns how many places it wrote, and how many of those are line feeds.
std::pair<std::size_t, std::size_t> find_breaks(std::string_view text, char separator,
                                                std::int32_t* out);

/// One column of a file. Its first few different texts are stored, and parsed, once each.
class FileColumn {
 public:
  void add(const TextSpans& cells);
  /// Keeps only the first rows.
  void cut(std::size_t rows);

  std::size_t size() const { return codes_.size(); }
  std::string_view at(std::size_t row) const;

  Survey survey() const;
  void kinds(std::uint8_t* out) const;
  /// A cell that has a problem becomes NaN. Returns the first such row and its problem, or null.
  std::pair<std::size_t, const char*> numbers(const NumberForm& form, double* out) const;
  /// Writes a code for each row. Returns each code's text and rows, in order of first appearance.
  std::pair<std::vector<std::string_view>, std::vector<std::size_t>> distinct(
      std::int32_t* out) const;

 private:
  /// So many texts are shared. As a code, it says that the row has the next of the others.
  static constexpr std::uint8_t kShared = 255;
  static constexpr int kSlotBits = 11;
  /// A text's length and its first bytes, which for most levels are all of it.
  struct Key {
    static constexpr std::size_t kBytes = 32;
    std::uint64_t a, b, c, d;
    std::size_t size;
  };

  template <bool kAnyLength>
  std::uint8_t code(std::string_view cell, const char* from);
  std::uint8_t add_new(std::string_view cell, std::size_t slot, const Key& key);
  std::string_view text(std::size_t k) const {
    return {bytes_.data() + starts_[k], starts_[k + 1] - starts_[k]};
  }
  template <class Make, class Take>
  void each_row(const Make& make, const Take& take) const;

  std::vector<std::uint8_t> codes_;
  std::string bytes_;
  std::vector<std::size_t> starts_ = {0};
  std::vector<Key> keys_;
  std::size_t uses_[kShared + 1] = {};
  std::uint8_t slots_[1 << kSlotBits] = {};  // an open hash table of the shared codes, plus 1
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
