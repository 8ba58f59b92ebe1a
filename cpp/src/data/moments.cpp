#include "data/moments.hpp"

#include <cmath>

#include "base/ranges.hpp"
#include "base/text.hpp"
#include "data/encoding.hpp"
#include "data/runs.hpp"
#include "data/selection.hpp"
#include "simd/dispatch.hpp"

namespace dualfit::detail {
namespace {

constexpr std::size_t kBlocksPerTask = 32;
constexpr std::size_t kColumnsPerSweep = 512;

/// From the sums that simd::Kernels::moments makes about `shift`.
Moments from_sums(const Sample& sample, double shift, const double* sums, std::size_t stride) {
  Moments moments;
  const double moved = sums[0] / sample.total_weight();
  moments.mean = shift + moved;
  moments.variance = std::max(sums[stride] / sample.total_weight() - moved * moved, 0.0);
  moments.density = sums[2 * stride] / static_cast<double>(sample.labeled());
  moments.indicator = sums[3 * stride] == 0;
  return moments;
}

void add_value(double x, double weight, double shift, double* sums) {
  sums[0] += weight * (x - shift);
  sums[1] += weight * (x - shift) * (x - shift);
  sums[2] += x != 0;
  sums[3] += x != 0 && x != 1;
}

/// Sums run about the first row, which keeps a large offset from swamping a small spread.
void sweep_dense(Team& team, const Sample& sample, const std::size_t* columns, int count,
                 Moments* out) {
  const Table& table = sample.table();
  const int width = round_up(count, simd::kPad);
  std::vector<double> shift(width, 0.0), sums(4 * width, 0.0);
  Runs runs(count);
  for (int j = 0; j < count; ++j) {
    const Column& column = table.columns[columns[j]];
    shift[j] = number_at(table, columns[j], sample.row(0));
    runs.add(column, true);
  }
  const std::size_t blocks = divide_up(sample.labeled(), kBlockRows);
  const simd::Kernels& kernels = simd::kernels();
  PerWorker<Buffer<double>> buffers(team);
  const auto add_block = [&](std::size_t b, int worker, double* partial) {
    Buffer<double>& raw = buffers[worker];
    if (raw.empty()) raw.assign(kBlockRows * width, 0.0);
    const RowList block = block_of(b, sample.labeled());
    std::size_t rows[kBlockRows];
    double weights[kBlockRows];
    for (int r = 0; r < block.count; ++r)
      rows[r] = sample.row(block.first + r), weights[r] = sample.weight(block.first + r);
    double* place = raw.data();
    for (const simd::Run& run : runs.all()) {
      kernels.dual.gather(run, rows, block.count, place, width);
      place += run.length;
    }
    kernels.moments(raw.data(), block.count, width, weights, shift.data(), partial);
  };
  sum_blocks(team, blocks, kBlocksPerTask, sums.size(), sums.data(), add_block);
  for (int j = 0; j < count; ++j) out[j] = from_sums(sample, shift[j], &sums[j], width);
}

/// One for each column of the table's sparse matrix.
std::vector<Moments> sweep_sparse(Team& team, const Sample& sample) {
  const SparseRows& matrix = *sample.table().matrix;
  std::vector<double> shift(matrix.width, 0.0);
  for (auto e = matrix.starts[sample.row(0)]; e < matrix.starts[sample.row(0) + 1]; ++e) {
    shift[matrix.columns[e]] = matrix.values[e];
  }
  const auto add_rows = [&](std::size_t first, std::size_t last, double* partial) {
    for (std::size_t i = first; i < last; ++i) {
      const double weight = sample.weight(i);
      for (auto e = matrix.starts[sample.row(i)], end = matrix.starts[sample.row(i) + 1]; e < end;
           ++e) {
        const std::int64_t j = matrix.columns[e];
        add_value(matrix.values[e], weight, shift[j], partial + 5 * j);
        partial[5 * j + 4] += weight;
      }
    }
  };
  std::vector<double> sums = sum_ranges(team, sample.labeled(), 5 * matrix.width, add_rows);
  std::vector<Moments> moments;
  for (std::size_t j = 0; j < matrix.width; ++j) {
    // A column that every row has must not gain a sliver of zeros from rounding.
    const bool full = sums[5 * j + 2] == static_cast<double>(sample.labeled());
    add_value(0, full ? 0 : sample.total_weight() - sums[5 * j + 4], shift[j], &sums[5 * j]);
    moments.push_back(from_sums(sample, shift[j], &sums[5 * j], 1));
  }
  return moments;
}

/// The median of the values repeated by their weights; 0 if there are none.
double weighted_median(std::vector<std::pair<double, double>>& values) {
  std::sort(values.begin(), values.end());
  double total = 0, below = 0;
  for (const auto& [value, weight] : values) total += weight;
  for (std::size_t i = 0; i < values.size(); ++i) {
    below += values[i].second;
    if (2 * below == total && i + 1 < values.size())
      return (values[i].first + values[i + 1].first) / 2;
    if (2 * below >= total) return values[i].first;
  }
  return 0;
}

/// Refuses a value that cannot be used, and with `impute` appends those that are not missing.
void read_known(const Sample& sample, std::size_t column, bool impute, Weighted& known) {
  const std::string& name = sample.table().columns[column].name;
  for (std::size_t i = 0; i < sample.labeled(); ++i) {
    const double x = number_at(sample.table(), column, sample.row(i));
    if (std::isnan(x) && impute) continue;
    if (!(std::abs(x) < 1e100)) refuse_number(name, sample.row(i), x);
    if (impute) known.emplace_back(x, sample.weight(i));
  }
}

/// The slow way: finds the value that spoilt a sweep, or imputes. `pooled` may be null.
Moments inspect(const Sample& sample, std::size_t column, bool impute, const Quantile* pooled) {
  Weighted known;
  if (!pooled) read_known(sample, column, impute, known);
  const double median = pooled ? (pooled->reaches + pooled->passes) / 2 : weighted_median(known);
  double sums[4] = {}, missing = 0;
  for (std::size_t i = 0; i < sample.labeled(); ++i) {
    const double x = number_at(sample.table(), column, sample.row(i));
    add_value(std::isnan(x) ? median : x, sample.weight(i), median, sums);
    if (std::isnan(x)) missing += sample.weight(i);
  }
  Moments moments = from_sums(sample, median, sums, 1);
  moments.missing = missing / sample.total_weight();
  moments.median = impute ? median : kNaN;
  return moments;
}

std::vector<Moments> own_moments(Team& team, const Sample& sample,
                                 const std::vector<std::size_t>& columns, bool impute,
                                 const std::vector<Quantile>& medians) {
  const std::vector<Moments> sparse =
      sample.table().matrix ? sweep_sparse(team, sample) : std::vector<Moments>();
  std::vector<Moments> moments(columns.size());
  std::size_t j = 0;
  for (; j < columns.size() && columns[j] < sparse.size(); ++j) moments[j] = sparse[columns[j]];
  const std::size_t first_dense = j;
  for (; j < columns.size() && !impute; j += kColumnsPerSweep) {
    const auto count = static_cast<int>(std::min(kColumnsPerSweep, columns.size() - j));
    sweep_dense(team, sample, &columns[j], count, &moments[j]);
  }
  team.run(columns.size(), [&](std::size_t c, int worker) {
    team.poll(worker);
    Moments& m = moments[c];
    // The median of a mostly empty sparse column is plain without a look at every row.
    const bool needs_median = impute && (!medians.empty() || c >= first_dense || m.density > 0.25);
    if (impute) m.median = 0;
    if (needs_median || !std::isfinite(m.mean + m.variance))
      m = inspect(sample, columns[c], impute, medians.empty() ? nullptr : &medians[c]);
  });
  return moments;
}

/// Turns each process's moments into those of all the rows.
void pool(const Sample& sample, std::vector<Moments>& moments) {
  std::vector<double> own;
  for (const Moments& m : moments)
    own.insert(own.end(), {m.mean, m.variance, m.density, m.missing, m.indicator ? 1.0 : 0.0});
  double weight_so_far = 0;
  for (Moments& m : moments) m = {};
  for (const auto& [weight, rows, part] :
       sample.peers().gather(sample.total_weight(), sample.labeled(), own)) {
    if (rows == 0) continue;
    const double share = weight / (weight_so_far += weight);
    const double* theirs = part.data();
    for (Moments& m : moments) {
      const double apart = theirs[0] - m.mean;
      m.mean += share * apart;
      m.variance = (1 - share) * (m.variance + share * apart * apart) + share * theirs[1];
      m.density += theirs[2] * static_cast<double>(rows);
      m.missing += theirs[3] * weight / sample.all_weight();
      m.indicator &= theirs[4] != 0;
      theirs += 5;
    }
  }
  for (Moments& m : moments) m.density /= static_cast<double>(sample.all().labeled());
}

}  // namespace

std::vector<Moments> find_moments(Team& team, const Sample& sample,
                                  const std::vector<std::size_t>& columns, bool impute) {
  if (sample.peers().alone()) return own_moments(team, sample, columns, impute, {});
  std::vector<Quantile> medians;
  if (impute) {
    medians = pooled_quantiles(
        team, sample.peers(), columns.size(), 0.5,
        [&](std::size_t c, Weighted& known) { read_known(sample, columns[c], true, known); });
  }
  std::vector<Moments> moments(columns.size());
  if (sample.labeled() > 0) moments = own_moments(team, sample, columns, impute, medians);
  pool(sample, moments);
  for (std::size_t c = 0; c < medians.size(); ++c)
    moments[c].median = (medians[c].reaches + medians[c].passes) / 2;
  return moments;
}

}  // namespace dualfit::detail
