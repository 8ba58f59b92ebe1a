// An encoding applied to a sample, a block at a time, so that a large table is never copied.
#pragma once

#include <tuple>
#include <vector>

#include "data/block.hpp"
#include "data/encoding.hpp"
#include "data/levels.hpp"
#include "data/runs.hpp"
#include "data/view.hpp"

namespace dualfit::detail {

/// One thread's room for encoding. What `Design::read` returns lives until the next use of it.
template <class T>
struct Reader {
  struct Entry {
    std::int32_t row, position;
    T value;
  };
  Block<T> plain, replaced;
  Buffer<Entry> entries;
  Buffer<std::size_t> rows;
};

class Design {
 public:
  /// Finds the encoding's columns by name. Both arguments must outlive the design.
  Design(const Encoding& encoding, const Sample& sample);

  const Encoding& encoding() const { return encoding_; }
  const Sample& sample() const { return sample_; }
  /// About how many numbers a row stores.
  double row_length() const { return row_length_; }
  /// One for each column with levels that training never saw. It throws if one is refused.
  std::vector<std::string> unseen_levels() const;

  /// Keeps the encoded rows for later reads as float or double, if that pays and they are small.
  void remember(Team& team, bool single_precision);

  /// Orders up to a block of positions by their rows' lengths, if those are known, so that loops
  /// over sparse entries are predictable.
  void arrange(std::size_t* positions, int count) const;

  /// Starts to fetch rows that will soon be read.
  void prefetch(RowList rows) const;

  /// What a row holds in one of the encoding's numeric columns.
  double number(int column, std::size_t position) const {
    return number_at(sample_.table(), sources_[column], sample_.row(position));
  }

  /// `view` may be null, for the rows as they are.
  template <class T>
  simd::Rows<T> read(RowList rows, const View* view, Reader<T>& reader) const;
  /// Reads the rows as they are, and writes their products with `head`.
  simd::Rows<double> score(RowList rows, const double* head, Reader<double>& reader,
                           double* scores) const;

 private:
  /// Where the dense numeric features of a run start.
  struct Stretch {
    int column, position;
  };
  /// A column that is encoded row by row.
  struct Single {
    int column;
    std::vector<int> categories;          // of a text column: for "missing" and then each code
    std::optional<LevelIndex> by_number;  // the same, where its levels arrive as numbers
  };

  void bind_text(int column);
  void bind_numbers(int column);
  int category_of(const Single& single, std::size_t row) const;
  template <class T>
  class Writer;
  template <class T>
  void remember_as(Team& team);
  template <class T>
  void start_block(RowList rows, Reader<T>& reader) const;
  template <class T>
  void write_curves(const Single& single, Reader<T>& reader, Writer<T>& writer) const;
  template <class T>
  void encode(RowList rows, Reader<T>& reader) const;
  template <class T>
  simd::Rows<T> recall(RowList rows, Reader<T>& reader) const;

  const Encoding& encoding_;
  const Sample& sample_;
  std::vector<std::size_t> sources_;  // the table's column for each encoded one
  std::vector<int> from_matrix_;      // the encoded column for each sparse one, or -1
  Runs runs_;
  std::vector<Stretch> stretches_;  // one for each run
  std::vector<Single> singles_;
  std::tuple<std::vector<float>, std::vector<double>> blank_;  // the dense part of a row of zeros
  int blank_from_ = 0;  // stretches overwrite all that comes before this
  double row_length_ = 0;
  std::tuple<Block<float>, Block<double>> remembered_;
};

}  // namespace dualfit::detail
