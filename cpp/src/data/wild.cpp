#include "data/wild.hpp"

#include <cmath>

#include "data/selection.hpp"

namespace dualfit::detail {
namespace {

/// A Gaussian's deviation over the median of its distances from its centre, and their quartile.
constexpr double kOverMedian = 1.4826, kOverQuartile = 3.1383;
/// A column is wild if its deviation is this many times the spread about its median. If codes fill
/// most of it, the median is one of them, and it takes this many times the spread about zero.
constexpr double kWild = 10, kCode = 999;
/// Only a column whose first few cells come within this share of that is read whole.
constexpr double kSuspect = 0.3;
constexpr std::size_t kGlanced = 64, kGlancedSparse = 2048;  // cells of a column; rows of a matrix

bool is_sparse(const Sample& sample, std::size_t column) {
  return sample.table().columns[column].kind == Column::Kind::sparse;
}

/// Calls visit(column, value, position) for what the matrix stores, in at most `rows` of its rows.
template <class Visit>
void each_stored(const Sample& sample, std::size_t rows, const Visit& visit) {
  const SparseRows& matrix = *sample.table().matrix;
  rows = std::min(rows, sample.labeled());
  for (std::size_t k = 0; k < rows; ++k) {
    const std::size_t i = rows == sample.labeled() ? k : k * sample.labeled() / rows;
    for (auto e = matrix.starts[sample.row(i)]; e < matrix.starts[sample.row(i) + 1]; ++e)
      visit(static_cast<std::size_t>(matrix.columns[e]), matrix.values[e], i);
  }
}

double quantile(std::vector<double>& values, std::size_t part) {
  const auto at = values.begin() + static_cast<std::ptrdiff_t>(values.size() / part);
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

/// By the nearest quarter of the cells that are neither at `center` nor at `median`.
double rough_spread(std::vector<double> cells, double center, double median) {
  const auto left_out = [=](double cell) { return cell == center || cell == median; };
  cells.erase(std::remove_if(cells.begin(), cells.end(), left_out), cells.end());
  for (double& cell : cells) cell = std::abs(cell - center);
  return cells.empty() ? kInfinity : kOverQuartile * quantile(cells, 4);
}

bool suspect(std::vector<double>& cells, bool zeros, double deviation) {
  const double median = zeros || cells.empty() ? 0 : quantile(cells, 2);
  const double spread = rough_spread(cells, median, median);
  if (std::isinf(spread)) return std::max(std::abs(median), deviation) >= kCode;
  return deviation > kSuspect * std::min(kWild * spread, kCode * rough_spread(cells, 0, median));
}

/// For each column, the number of processes in which it is suspect.
std::vector<double> glance(const Sample& sample, const std::vector<std::size_t>& columns,
                           const std::vector<Moments>& moments) {
  std::vector<double> flags(columns.size(), 0.0), cells;
  std::vector<std::vector<double>> stored;
  if (sample.table().matrix) {
    stored.resize(sample.table().matrix->width);
    each_stored(sample, kGlancedSparse, [&](std::size_t j, double value, std::size_t) {
      if (stored[j].size() < kGlanced) stored[j].push_back(value);
    });
  }
  for (std::size_t c = 0; c < columns.size(); ++c) {
    const Moments& m = moments[c];
    if (m.indicator || m.variance == 0) continue;
    const bool zeros = is_sparse(sample, columns[c]) && m.density < 0.5;  // so its median is 0
    cells.clear();
    if (zeros) cells = stored[columns[c]];
    for (std::size_t k = 0, count = std::min(kGlanced, sample.labeled()); !zeros && k < count;
         ++k) {
      const std::size_t row = sample.row(k * sample.labeled() / count);
      if (const double x = number_at(sample.table(), columns[c], row); !std::isnan(x))
        cells.push_back(x);
    }
    flags[c] = suspect(cells, zeros, std::sqrt(m.variance));
  }
  sample.peers().sum(flags);
  return flags;
}

/// Reads some columns whole. A matrix's rows are walked once for all of them.
class Cells {
 public:
  Cells(const Sample& sample, const std::vector<WildColumn>& columns)
      : sample_(sample), columns_(columns), stored_(columns.size()) {
    if (!sample.table().matrix) return;
    std::vector<int> place(sample.table().matrix->width, -1);
    for (int c = 0; c < count_of(columns); ++c) {
      if (is_sparse(sample, columns[c].column)) place[columns[c].column] = c;
    }
    each_stored(sample, sample.labeled(), [&](std::size_t j, double value, std::size_t i) {
      if (place[j] >= 0) stored_[place[j]].emplace_back(value, i);
    });
  }

  /// Calls visit(value, weight, row) for the known cells. Zeros that are not stored come as one.
  template <class Visit>
  void each(std::size_t c, const Visit& visit) const {
    const auto known = [&](double value, std::size_t i) {
      if (!std::isnan(value)) visit(value + 0.0, sample_.weight(i), sample_.row(i));
    };
    if (!is_sparse(sample_, columns_[c].column)) {
      for (std::size_t i = 0; i < sample_.labeled(); ++i)
        known(number_at(sample_.table(), columns_[c].column, sample_.row(i)), i);
      return;
    }
    double rest = sample_.total_weight();
    std::size_t first_zero = 0;
    for (const auto& [value, i] : stored_[c])
      known(value, i), rest -= sample_.weight(i), first_zero += i == first_zero;
    if (first_zero < sample_.labeled() && rest > 0) visit(0.0, rest, sample_.row(first_zero));
  }

 private:
  const Sample& sample_;
  const std::vector<WildColumn>& columns_;
  std::vector<std::vector<std::pair<double, std::size_t>>> stored_;
};

/// Fills in the column, and says whether it is wild.
bool measure(Team& team, const Sample& sample, const Cells& cells, std::size_t c,
             WildColumn& column) {
  Weighted all;
  cells.each(c, [&](double x, double weight, std::size_t) { all.emplace_back(x, weight); });
  // Of what `of` gives, but for NaN.
  const auto lower_quantile = [&](double share, const auto& of) {
    std::vector<Weighted> parts(1);
    parts[0].reserve(all.size());
    for (const auto& [x, weight] : all) {
      if (const double value = of(x); !std::isnan(value)) parts[0].emplace_back(-value, weight);
    }
    return -pooled_upper_quantile(team, sample.peers(), std::move(parts), share);
  };
  const double median = column.median = lower_quantile(0.5, [](double x) { return x; });
  const auto distance = [&](double center, double share) {
    return lower_quantile(
        share, [=](double x) { return x == center || x == median ? kNaN : std::abs(x - center); });
  };
  column.spread = kOverMedian * distance(median, 0.5);
  if (!(column.deviation > kWild * column.spread)) {
    column.median = 0, column.spread = kOverQuartile * distance(0, 0.25);
    if (!(column.deviation > kCode * column.spread)) return false;
  }
  column.value = column.median;
  cells.each(c, [&](double x, double, std::size_t row) {
    if (std::abs(x - column.median) > std::abs(column.value - column.median))
      column.value = x, column.row = row;
  });
  // Cells that differ only by rounding are no spread to scale by.
  return column.spread > std::max(1e-15 * std::abs(column.median), 1e-100 * column.deviation);
}

}  // namespace

std::vector<std::optional<WildColumn>> find_wild(Team& team, const Sample& sample,
                                                 const std::vector<std::size_t>& columns,
                                                 const std::vector<Moments>& moments) {
  std::vector<std::optional<WildColumn>> wild(columns.size());
  const std::vector<double> flags = glance(sample, columns, moments);
  std::vector<WildColumn> suspects;
  std::vector<std::size_t> places;
  for (std::size_t c = 0; c < columns.size(); ++c) {
    if (flags[c] == 0) continue;
    suspects.push_back({columns[c], 0, 1, std::sqrt(moments[c].variance)});
    places.push_back(c);
  }
  if (suspects.empty()) return wild;
  const Cells cells(sample, suspects);
  for (std::size_t s = 0; s < suspects.size(); ++s) {
    team.poll();
    if (measure(team, sample, cells, s, suspects[s])) wild[places[s]] = suspects[s];
  }
  return wild;
}

}  // namespace dualfit::detail
