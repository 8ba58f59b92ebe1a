#include "data/keys.hpp"

#include <cmath>
#include <cstring>

#include "base/random.hpp"
#include "base/ranges.hpp"
#include "base/text.hpp"
#include "simd/cells.hpp"
#include "simd/dispatch.hpp"

namespace dualfit::detail {
namespace {

using simd::cell_of;
using simd::kMissingCell;

constexpr Key kSeed = 0x6475616c666974;
constexpr std::size_t kBlocksPerTask = 32;
/// Fewer columns of a matrix are read faster one by one.
constexpr std::size_t kLeastPacked = 8;

Key exact_key(double number) {
  number += 0.0;
  Key bits = 0;
  std::memcpy(&bits, &number, sizeof bits);
  return std::isnan(number) ? kMissingCell : bits ^ bits >> 32;
}

/// How a column's number enters a key.
struct Scale {
  Key factor = 0;
  double per_step = 0;  // 0 for exact numbers

  explicit Scale(const KeyColumn& column)
      : factor(mix(kSeed, column.slot) | 1), per_step(column.step > 0 ? 1 / column.step : 0) {}
  Scale() = default;
  Key term(double number) const {
    return factor * (per_step > 0 ? cell_of(number, per_step) : exact_key(number));
  }
};

/// Adds some columns' terms to the keys of a block of rows.
using AddTerms = std::function<void(const std::size_t* rows, int count, Key* keys)>;

AddTerms text_reader(const Column& column, Scale scale) {
  std::vector<Key> terms = {scale.factor * kMissingCell};
  for (const std::string& level : column.levels) terms.push_back(scale.factor * level_key(level));
  return [terms, codes = column.codes](const std::size_t* rows, int count, Key* __restrict keys) {
    for (int r = 0; r < count; ++r) keys[r] += terms[std::max(codes[rows[r]] + 1, 0)];
  };
}

template <class T>
AddTerms number_reader(const Column& column, Scale scale) {
  return [values = static_cast<const T*>(column.values.data), stride = column.stride, scale](
             const std::size_t* rows, int count, Key* __restrict keys) {
    for (int r = 0; r < count; ++r)
      keys[r] += scale.term(values[static_cast<std::ptrdiff_t>(rows[r]) * stride]);
  };
}

/// `scales` has one for each column of the matrix.
AddTerms sparse_reader(SparseRows given, std::vector<Scale> scales) {
  return
      [given, all = std::move(scales)](const std::size_t* rows, int count, Key* __restrict keys) {
        const SparseRows matrix = given;
        const Scale* const scale = all.data();
        for (int r = 0; r < count; ++r) {
          const auto row = static_cast<std::ptrdiff_t>(rows[r]);
          Key key = keys[r];
          for (auto e = matrix.starts[row], end = matrix.starts[row + 1]; e < end; ++e)
            key += scale[matrix.columns[e]].term(matrix.values[e]);
          keys[r] = key;
        }
      };
}

/// One for all the columns, if they have grids and are most of a stretch of a row-major matrix.
AddTerms packed_reader(const Table& table, const std::vector<KeyColumn>& columns) {
  if (columns.size() < kLeastPacked) return nullptr;
  const std::size_t start = columns.front().index, width = columns.back().index + 1 - start;
  const Column& first = table.columns[start];
  if (first.kind != Column::Kind::numbers || width > 2 * columns.size()) return nullptr;
  std::vector<double> per_step(width, 0.0);
  std::vector<Key> factors(width, 0);
  for (const KeyColumn& column : columns) {
    const Column& own = table.columns[column.index];
    const std::size_t j = column.index - start;
    if (j >= width || column.step == 0 || own.stride != first.stride ||
        own.values.single != first.values.single ||
        own.values.data != (first.values + static_cast<std::ptrdiff_t>(j)).data)
      return nullptr;
    per_step[j] = Scale(column).per_step, factors[j] = Scale(column).factor;
  }
  return [&first, per_step, factors](const std::size_t* rows, int count, Key* keys) {
    const auto add = [&](const auto& kernels, const auto* values) {
      kernels.add_cells(values, first.stride, count_of(factors), per_step.data(), factors.data(),
                        rows, count, keys);
    };
    first.values.single ? add(simd::kernels().single, static_cast<const float*>(first.values.data))
                        : add(simd::kernels().dual, static_cast<const double*>(first.values.data));
  };
}

std::vector<AddTerms> readers_of(const Table& table, const std::vector<KeyColumn>& columns) {
  if (AddTerms packed = packed_reader(table, columns)) return {packed};
  std::vector<AddTerms> readers;
  std::vector<Scale> sparse;
  for (const KeyColumn& column : columns) {
    const Column& source = table.columns[column.index];
    const Scale scale(column);
    if (source.kind == Column::Kind::sparse) {
      sparse.resize(table.matrix->width);
      sparse[column.index] = scale;
    } else if (source.kind == Column::Kind::text) {
      readers.push_back(text_reader(source, scale));
    } else {
      readers.push_back(
          (source.values.single ? number_reader<float> : number_reader<double>)(source, scale));
    }
  }
  if (!sparse.empty()) readers.push_back(sparse_reader(*table.matrix, std::move(sparse)));
  return readers;
}

}  // namespace

Key level_key(const std::string& level) {
  if (const auto number = parse_number(level); number && number_text(*number) == level)
    return exact_key(*number);
  Key key = kSeed;
  for (const unsigned char byte : level) key = mix(key, byte);
  return key;
}

Key number_key(double number, double step) {
  return step > 0 ? cell_of(number, 1 / step) : exact_key(number);
}

Buffer<Key> row_keys(Team& team, const Sample& sample, const std::vector<KeyColumn>& columns,
                     std::size_t count) {
  const std::vector<AddTerms> readers = readers_of(sample.table(), columns);
  Buffer<Key> all(count);
  each_block(team, divide_up(count, kBlockRows), kBlocksPerTask, [&](std::size_t b, int) {
    const RowList block = block_of(b, count);
    std::size_t rows[kBlockRows];
    Key* const keys = &all[block.first];
    for (int r = 0; r < block.count; ++r) rows[r] = sample.row(block[r]), keys[r] = 0;
    for (const AddTerms& read : readers) read(rows, block.count, keys);
  });
  return all;
}

KeyIndex::KeyIndex(std::size_t most) : shift_(63) {
  while (std::size_t{1} << (64 - shift_) <= 2 * most) --shift_;
  slots_.assign(std::size_t{1} << (64 - shift_), -1);
  keys_.reserve(most);
}

}  // namespace dualfit::detail
