#include "data/sample.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/memory.hpp"
#include "base/ranges.hpp"
#include "base/text.hpp"
#include "simd/dispatch.hpp"

namespace dualfit::detail {
namespace {

/// Squares and sums of numbers up to this size stay finite.
constexpr double kLargest = 1e100;

void check_matrix(const SparseRows& matrix, std::size_t first, std::size_t last) {
  if (!matrix.starts.data) fail("The sparse matrix has no row starts.");
  const auto width = static_cast<std::int64_t>(matrix.width);
  for (std::size_t r = first; r < last; ++r) {
    const std::int64_t begin = matrix.starts[r], end = matrix.starts[r + 1];
    if (begin < 0 || end < begin || (end > begin && !(matrix.columns.data && matrix.values.data))) {
      fail("The sparse matrix is broken at ", RowAt{r}, ": row starts must not decrease.");
    }
    for (std::int64_t e = begin, previous = -1; e < end; previous = matrix.columns[e++]) {
      if (matrix.columns[e] > previous && matrix.columns[e] < width) continue;
      fail("The sparse matrix is broken at ", RowAt{r},
           ": column indices must increase and be below ", width,
           ". Sort them and sum duplicates.");
    }
  }
}

bool usable(double y, double classes) {
  return classes > 0 ? y >= 0 && y < classes && y == static_cast<int>(y) : std::abs(y) <= kLargest;
}

[[noreturn]] void refuse_target(double y, std::size_t row, double classes) {
  if (!std::isfinite(y)) {
    fail("y has ", std::isnan(y) ? "NaN" : "infinity", " in ", RowAt{row},
         ". Drop that row, or fill it in.");
  }
  if (std::abs(y) > kLargest)
    fail("y has ", y, " in ", RowAt{row}, ", which is too large. Rescale y.");
  fail("y has ", y, " in ", RowAt{row}, ", but must index one of the ", classes, " classes.");
}

/// A column with no values here cannot show that it holds text elsewhere.
void make_text(Table& table, std::size_t j) {
  Column& column = table.columns[j];
  for (std::size_t r = 0; r < table.rows; ++r) {
    if (std::isnan(number_at(table, j, r))) continue;
    fail("Column ", ColumnAt{column.name}, " has a number in ", RowAt{r},
         ", but holds text in another part of the data. Give it one type throughout.");
  }
  const auto codes = std::make_shared<const std::vector<std::int32_t>>(table.rows, -1);
  column.kind = Column::Kind::text, column.codes = codes->data(), column.owner = codes;
}

/// Refuses a table whose views are null or whose sparse structure is broken.
void check_table(Team& team, const Table& table) {
  const std::size_t sparse = table.matrix ? table.matrix->width : 0;
  if (table.columns.size() < sparse) fail("The table has fewer columns than its sparse matrix.");
  if (table.matrix) {
    check_matrix(*table.matrix, 0, 0);
    each_range(team, table.rows, [&](std::size_t first, std::size_t end) {
      check_matrix(*table.matrix, first, end);
    });
  }
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    const Column& column = table.columns[j];
    const bool text = column.kind == Column::Kind::text;
    if ((column.kind == Column::Kind::sparse) != (j < sparse)) {
      fail("Column ", quote(column.name),
           " is out of place: a sparse matrix's columns come first.");
    }
    if (j >= sparse && table.rows > 0 && !(text ? column.codes : column.values.data)) {
      fail("Column ", quote(column.name), " points to no data.");
    }
    each_range(team, text ? table.rows : 0, [&](std::size_t first, std::size_t end) {
      std::int32_t highest = -1;
      for (std::size_t r = first; r < end; ++r) highest = std::max(highest, column.codes[r]);
      if (highest < count_of(column.levels)) return;
      fail("Column ", quote(column.name), " has the code ", highest, ", but only ",
           column.levels.size(), " levels.");
    });
  }
}

}  // namespace

RowList block_of(std::size_t b, std::size_t size) {
  const std::size_t first = b * kBlockRows;
  return {first, static_cast<int>(std::min<std::size_t>(kBlockRows, size - first)), nullptr};
}

double as_held(const Table& table, std::size_t column, double number) {
  const Column& source = table.columns[column];
  const bool single =
      source.kind == Column::Kind::sparse ? table.matrix->values.single : source.values.single;
  const bool fits = std::abs(number) <= std::numeric_limits<float>::max();
  return single && fits ? static_cast<float>(number) : number;
}

double number_at(const Table& table, std::size_t column, std::size_t row) {
  const Column& source = table.columns[column];
  if (source.kind == Column::Kind::numbers) {
    return source.values[static_cast<std::ptrdiff_t>(row) * source.stride];
  }
  const SparseRows& matrix = *table.matrix;
  const auto wanted = static_cast<std::int64_t>(column);
  for (std::int64_t low = matrix.starts[row], high = matrix.starts[row + 1]; low < high;) {
    const std::int64_t middle = (low + high) / 2, found = matrix.columns[middle];
    if (found == wanted) return matrix.values[middle];
    found < wanted ? low = middle + 1 : high = middle;
  }
  return 0;
}

ColumnIndex::ColumnIndex(const Table& table) : table_(table) {
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    const Column& column = table.columns[j];
    const auto [place, fresh] = places_.emplace(column.name, j);
    if (fresh) continue;
    if (table.columns[place->second].sensitive == column.sensitive) {
      fail("Two columns are named ", quote(column.name), ". Rename or drop one.");
    }
    if (!column.sensitive) place->second = j;
  }
}

std::size_t ColumnIndex::find(const std::string& name, const char* use) const {
  if (const auto place = places_.find(name); place != places_.end()) return place->second;
  std::vector<std::string> names;
  for (const Column& column : table_.columns) names.push_back(column.name);
  fail("Column ", quote(name), ", which ", use, ", is not in the data. ", suggest(name, names));
}

void Sample::with_team(const std::function<void(Team&)>& body) const {
  Resources resources;
  resources.threads = threads_;
  Team::open(resources, 5 * static_cast<double>(data_.table.rows), body);
}

Sample::Sample(Table table, int threads)
    : data_{std::move(table)}, threads_(threads), size_(data_.table.rows) {
  with_team([this](Team& team) { check_table(team, data_.table); });
}

void Sample::check_rows(Team& team, const Task& task) {
  check_table(team, data_.table);
  if (data_.table.rows < data_.unlabeled + peers_.alone())
    fail("X has no rows: at least one is needed.");
  const std::size_t rows = data_.table.rows - data_.unlabeled;
  if (!data_.targets && rows > 0) fail("The data set has no targets.");
  const std::vector<double> totals =
      sum_ranges(team, rows, 2, [&](std::size_t first, std::size_t end, double* sums) {
        const double *const weights = data_.weights, *const targets = data_.targets;
        const auto classes = static_cast<double>(task.classes.size());
        std::size_t count = 0;
        double weight = 0;
        for (std::size_t r = first; r < end; ++r) {
          const double w = weights ? weights[r] : 1;
          if (!(w >= 0 && w <= kLargest)) {
            fail("sample_weight has ", w, " in ", RowAt{r},
                 ". Weights must be finite and not negative.");
          }
          if (w > 0 && !usable(targets[r], classes)) refuse_target(targets[r], r, classes);
          count += w > 0, weight += w;
        }
        sums[0] = static_cast<double>(count), sums[1] = weight;
      });
  labeled_ = static_cast<std::size_t>(totals[0]), total_weight_ = totals[1];
}

Sample::Sample(Dataset data, const Task& task, int threads)
    : data_(std::move(data)), threads_(threads), peers_(data_.shard.transport) {
  with_team([&](Team& team) { check_rows(team, task); });
  const std::size_t rows = data_.table.rows - data_.unlabeled;
  size_ = labeled_ + data_.unlabeled;
  if (labeled_ < rows) with_team([&](Team& team) { keep_weighted(team); });
  all_weight_ = total_weight_;
  if (!peers_.alone()) meet_peers();
  all_ = Places(peers_, kept_pieces(), data_.unlabeled);
  if (all_.labeled() == 0)
    fail("Every sample weight is zero. At least one row needs a positive weight.");
}

void Sample::read(RowList rows, double* targets, double* weights) const {
  if (rows.list || !kept_.empty() || rows.first + rows.count > labeled_) {
    for (int r = 0; r < rows.count; ++r) targets[r] = target(rows[r]), weights[r] = weight(rows[r]);
    return;
  }
  std::copy_n(data_.targets + rows.first, rows.count, targets);
  data_.weights ? std::copy_n(data_.weights + rows.first, rows.count, weights)
                : std::fill_n(weights, rows.count, 1.0);
}

void Sample::keep_weighted(Team& team) {
  const std::size_t rows = data_.table.rows, labeled = rows - data_.unlabeled;
  const auto counts = [&](std::size_t r) { return r >= labeled || data_.weights[r] > 0; };
  std::vector<std::size_t> starts(divide_up(rows, kRangeRows) + 1, 0);
  each_range(team, rows, [&](std::size_t first, std::size_t end) {
    std::size_t found = 0;
    for (std::size_t r = first; r < end; ++r) found += counts(r);
    starts[first / kRangeRows + 1] = found;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  kept_.resize(size_);
  each_range(team, rows, [&](std::size_t first, std::size_t end) {
    for (std::size_t r = first, next = starts[first / kRangeRows]; r < end; ++r) {
      if (counts(r)) kept_[next++] = r;
    }
  });
}

void Sample::meet_peers() {
  std::vector<Column>& columns = data_.table.columns;
  std::vector<std::string> own_names;
  std::vector<std::uint8_t> own_text;
  for (const Column& column : columns)
    own_names.push_back(column.name), own_text.push_back(column.kind == Column::Kind::text);
  const std::string own_kernels = simd::kernels().name;
  all_weight_ = 0;
  for (const auto& [kernels, names, text, weight] :
       peers_.gather(own_kernels, own_names, own_text, total_weight_)) {
    if (kernels != own_kernels) {
      fail("One process computes with ", own_kernels, " and another with ", kernels,
           ", which round differently. Use machines of one kind.");
    }
    if (names != own_names) {
      fail("The parts of the data differ in their columns: ", some_of(own_names), " against ",
           some_of(names), ". Give them the same columns, in the same order.");
    }
    for (std::size_t j = 0; j < columns.size(); ++j) {
      if (text[j] && columns[j].kind != Column::Kind::text) make_text(data_.table, j);
    }
    all_weight_ += weight;
  }
}

std::vector<Piece> Sample::kept_pieces() const {
  std::vector<Piece> pieces = data_.shard.pieces;
  if (pieces.empty()) return {{0, labeled_}};
  const auto kept_before = [this](std::size_t row) {
    if (size_ == data_.table.rows) return row;
    return static_cast<std::size_t>(std::lower_bound(kept_.begin(), kept_.end(), row) -
                                    kept_.begin());
  };
  std::size_t row = 0, end = 0;
  for (Piece& piece : pieces) {
    if (piece.first < end) fail("A shard's pieces must be in order, and must not overlap.");
    end = piece.first + piece.rows, row += piece.rows;
    piece.rows = kept_before(row) - kept_before(row - piece.rows);
  }
  if (row != data_.table.rows - data_.unlabeled) {
    fail("A shard's pieces have ", row, " rows, but it has ", data_.table.rows - data_.unlabeled,
         " labelled ones.");
  }
  return pieces;
}

TargetSummary summarise_targets(const Sample& sample, const Task& task) {
  TargetSummary summary;
  if (!task.classes.empty()) return summary;
  // The weighted mean of term(target), over every process.
  const auto mean_of = [&sample](const auto& term) {
    std::vector<double> sums;
    sample.with_team([&](Team& team) {
      sums = sum_ranges(team, sample.labeled(), 1,
                        [&](std::size_t first, std::size_t end, double* out) {
                          double sum = 0;
                          for (std::size_t i = first; i < end; ++i)
                            sum += sample.weight(i) * term(sample.target(i));
                          *out = sum;
                        });
    });
    sample.peers().sum(sums);
    return sums[0] / sample.all_weight();
  };
  // Summing about the first target keeps a constant target's spread at exactly zero.
  double first = 0;
  if (const auto position = sample.all().position_of(0)) first = sample.target(*position);
  sample.peers().sum(&first, 1);
  summary.mean = first + mean_of([first](double y) { return y - first; });
  const double variance =
      mean_of([mean = summary.mean](double y) { return (y - mean) * (y - mean); });
  const double deviation = std::sqrt(variance);
  summary.spread = deviation > 1 / kLargest ? deviation : std::max(1.0, std::abs(summary.mean));
  summary.score_center = summary.mean, summary.score_spread = summary.spread;
  if (has_log_link(task) && summary.mean > 0) {
    summary.score_center = std::log(summary.mean);
    summary.score_spread = std::min(summary.spread / summary.mean, 1.0);
  }
  return summary;
}

}  // namespace dualfit::detail
