#include "certify/grid.hpp"

#include <cmath>
#include <map>

#include "base/random.hpp"

namespace dualfit::detail {
namespace {

/// The grid is chosen from this many rows.
constexpr std::size_t kRows = 128;
constexpr Key kSeed = 0x67726964;
/// Cells across the middle half of a column's distinct values. A column of few values has few near
/// an edge, so it can have more.
constexpr double kContinuousCells = 8, kDiscreteCells = 64;
constexpr std::size_t kLeastContinuous = 16;
/// No step is finer than this share of a column's size, which is 64 times float32's rounding.
constexpr double kFinest = 0x1p-18;
/// Bits beyond those that number the rows. Columns are taken until they hold the first, which
/// allows for much correlation. If all of them hold less than the second, cells are halved.
constexpr double kAmpleBits = 40, kLeastBits = 8;
constexpr int kMostHalvings = 13;

/// The non-zero cells of a few random rows, by column. A level stands as a number of its own.
std::map<std::size_t, std::vector<double>> draw_cells(const Sample& sample,
                                                      const std::vector<std::size_t>& columns,
                                                      std::size_t rows) {
  const Table& table = sample.table();
  const Shuffle shuffle(sample.all().labeled(), kSeed);
  std::vector<std::size_t> drawn, own_columns, own_counts;
  for (std::size_t i = 0; i < rows; ++i) {
    if (const auto position = sample.all().position_of(shuffle(i)))
      drawn.push_back(sample.row(*position));
  }
  std::map<std::size_t, std::vector<double>> cells;
  for (std::size_t r = 0; table.matrix && r < drawn.size(); ++r) {
    const SparseRows& matrix = *table.matrix;
    for (auto e = matrix.starts[drawn[r]]; e < matrix.starts[drawn[r] + 1]; ++e)
      cells[matrix.columns[e]].push_back(matrix.values[e]);
  }
  std::vector<double> own_values;
  for (std::size_t j : columns) {
    const Column& column = table.columns[j];
    const std::size_t before = own_values.size();
    const auto add = [&](double value) {
      if (value != 0 && std::isfinite(value)) own_values.push_back(value);
    };
    if (column.kind != Column::Kind::sparse) {
      for (std::size_t row : drawn) {
        add(column.kind == Column::Kind::numbers ? number_at(table, j, row)
            : column.codes[row] < 0 ? 0
                                    : uniform(level_key(column.levels[column.codes[row]]), 0));
      }
    } else if (const auto found = cells.find(j); found != cells.end()) {
      for (double value : found->second) add(value);
    }
    if (own_values.size() > before)
      own_columns.push_back(j), own_counts.push_back(own_values.size() - before);
  }
  cells.clear();
  for (const auto& [theirs, counts, values] :
       sample.peers().gather(own_columns, own_counts, own_values)) {
    const double* next = values.data();
    for (std::size_t i = 0; i < theirs.size(); next += counts[i++])
      cells[theirs[i]].insert(cells[theirs[i]].end(), next, next + counts[i]);
  }
  return cells;
}

/// Minus the logarithm of the chance that two of the sorted values share a cell.
double bits_in(const std::vector<double>& values, double step) {
  double pairs = 0, run = 0;
  for (std::size_t i = 1; i < values.size(); ++i) {
    run = number_key(values[i], step) == number_key(values[i - 1], step) ? run + 1 : 0;
    pairs += run;
  }
  const auto count = static_cast<double>(values.size());
  return std::log2((count * (count - 1) / 2 + 1) / (pairs + 1));
}

/// A step is saved, so it is a power of 2, which gives no value away.
double power_of_two_below(double number) {
  return std::ldexp(1.0, std::ilogb(std::max(number, 1e-300)));
}

}  // namespace

std::vector<KeyColumn> choose_grid(const Sample& sample, const std::vector<std::size_t>& columns) {
  const std::size_t rows = std::min(kRows, sample.all().labeled());
  const double row_bits = std::log2(static_cast<double>(sample.all().labeled()));
  std::vector<KeyColumn> grid;
  std::vector<std::pair<std::size_t, double>> continuous;  // slots, and the finest step of each
  double bits = 0;
  for (auto& [column, values] : draw_cells(sample, columns, rows)) {
    if (bits >= row_bits + kAmpleBits) break;
    const std::size_t not_zero = values.size();
    values.resize(rows, 0.0);
    std::sort(values.begin(), values.end());
    std::vector<double> distinct = values;
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    const double low = distinct[distinct.size() / 4], high = distinct[distinct.size() * 3 / 4];
    const double finest = power_of_two_below(kFinest * std::max(-low, high));
    const bool text = sample.table().columns[column].kind == Column::Kind::text;
    const bool smooth = !text && distinct.size() >= std::max(kLeastContinuous, not_zero / 2);
    const double step =
        text ? 0
             : std::max(finest, power_of_two_below((high - low) /
                                                   (smooth ? kContinuousCells : kDiscreteCells)));
    const double own = bits_in(values, step);
    if (own == 0 && !smooth) continue;
    if (smooth) continuous.emplace_back(grid.size(), finest);
    grid.push_back({column, grid.size(), step});
    bits += own;
  }
  for (const auto& [slot, finest] : continuous) {
    const double lacking = (row_bits + kLeastBits - bits) / static_cast<double>(continuous.size());
    const int halvings = std::clamp(static_cast<int>(std::ceil(lacking)), 0, kMostHalvings);
    grid[slot].step = std::max(std::ldexp(grid[slot].step, -halvings), finest);
  }
  return grid;
}

}  // namespace dualfit::detail
