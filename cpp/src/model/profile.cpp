#include "model/profile.hpp"

#include <numeric>

#include "base/random.hpp"
#include "base/ranges.hpp"
#include "base/text.hpp"
#include "model/contributions.hpp"

namespace dualfit::detail {
namespace {

/// Shares come from this many rows, or from fewer if that would be more than so many numbers.
constexpr std::size_t kMostRows = 4096, kFewestRows = 256, kMostNumbers = 1 << 20;
constexpr std::size_t kRowsForEdges = 256;
constexpr int kBins = 10;
/// A range is that of all the rows, or of as many as have this many numbers.
constexpr std::size_t kNumbersForRanges = 1 << 22;
/// "Just on the positive side" is this share of that side, and never fewer rows than these.
constexpr double kReferenceShare = 0.1;
constexpr std::size_t kLeastReference = 30;

/// A power of ten, from a hundredth to a tenth of the span.
double grid_for(double span) { return std::pow(10, std::floor(std::log10(span)) - 1); }

double round_down(double value, double grid) {
  const double below = std::floor(value / grid) * grid;
  return !std::isfinite(below) ? value : below > value ? below - grid : below;
}

/// The first values are a random few of them all.
Histogram histogram_of(const double* values, const std::vector<double>& weights, Interval range,
                       const std::vector<double>& codes) {
  std::vector<double> sorted;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (std::isnan(values[i])) continue;
    if (!is_code(codes, values[i])) range.include(values[i]);
    if (sorted.size() < kRowsForEdges) sorted.push_back(values[i]);
  }
  std::sort(sorted.begin(), sorted.end());
  const auto decile = [&sorted](int k) { return sorted[k * sorted.size() / kBins]; };
  const double whole = range.upper - range.lower;
  const double middle = sorted.empty() ? 0 : decile(kBins - 1) - decile(1),
               grid = grid_for(middle > 0 ? middle : whole);
  Histogram out{round_down(range.lower, grid_for(whole)),
                -round_down(-range.upper, grid_for(whole)),
                {},
                codes,
                {}};
  for (int k = 1; k < kBins && !sorted.empty(); ++k) {
    const double edge = -round_down(-decile(k), grid);
    if (decile(k) == decile(k + 1 < kBins ? k + 1 : k - 1))  // a common value gets a bin of its own
      out.edges.push_back(edge - grid);
    out.edges.push_back(edge);
  }
  std::sort(out.edges.begin(), out.edges.end());
  out.edges.erase(std::unique(out.edges.begin(), out.edges.end()), out.edges.end());
  out.shares.assign(out.edges.size() + 2, 0.0);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (std::size_t i = 0; i < weights.size(); ++i) out.shares[bin_of(out, values[i])] += weights[i];
  for (double& share : out.shares) share /= total;
  return out;
}

std::vector<Interval> ranges_of(Team& team, const Sample& sample,
                                const std::vector<std::size_t>& sources,
                                const std::vector<double>* codes) {
  const std::size_t width = sources.size();
  std::vector<double> lows(team.size() * width, kInfinity), highs(lows.size(), -kInfinity);
  const std::size_t step = 1 + sample.labeled() * sources.size() / kNumbersForRanges;
  team.run(divide_up(divide_up(sample.labeled(), kBlockRows), step), [&](std::size_t b,
                                                                         int worker) {
    std::ptrdiff_t rows[kBlockRows];
    const RowList block = block_of(b * step, sample.labeled());
    for (int r = 0; r < kBlockRows; ++r)
      rows[r] = static_cast<std::ptrdiff_t>(sample.row(block[std::min(r, block.count - 1)]));
    for (std::size_t j = 0; j < sources.size(); ++j) {
      const Column& column = sample.table().columns[sources[j]];
      const std::size_t own = worker * width + j;
      if (!codes[j].empty()) {
        for (const std::ptrdiff_t row : rows) {
          const double value = column.values[row * column.stride];
          if (!is_code(codes[j], value))
            lows[own] = std::fmin(lows[own], value), highs[own] = std::fmax(highs[own], value);
        }
        continue;
      }
      // Four chains, since each comparison waits for the last.
      double low[4], high[4];
      std::fill_n(low, 4, lows[own]), std::fill_n(high, 4, highs[own]);
      for (int r = 0; r < kBlockRows; r += 4) {
        for (int k = 0; k < 4; ++k) {
          const double value = column.values[rows[r + k] * column.stride];
          low[k] = value < low[k] ? value : low[k], high[k] = value > high[k] ? value : high[k];
        }
      }
      lows[own] = *std::min_element(low, low + 4), highs[own] = *std::max_element(high, high + 4);
    }
  });
  std::vector<Interval> ranges(sources.size(), {kInfinity, -kInfinity});
  for (const auto& [least, most] : sample.peers().gather(lows, highs)) {
    for (std::size_t i = 0; i < least.size(); ++i) {
      Interval& range = ranges[i % width];
      range = {std::min(range.lower, least[i]), std::max(range.upper, most[i])};
    }
  }
  return ranges;
}

/// Rows that are drawn alike however they are spread over processes.
struct Drawn {
  std::size_t count = 0;
  std::vector<std::size_t> positions, places;  ///< of this process's, in the sample and in the draw
};

RowList block_among(const std::vector<std::size_t>& positions, std::size_t first) {
  return {0, static_cast<int>(std::min<std::size_t>(kBlockRows, positions.size() - first)),
          &positions[first]};
}

std::vector<double> reference_of(const Predictor& model, const Design& design, const Drawn& drawn,
                                 const double* scores, const std::vector<double>& weights,
                                 double sign) {
  std::vector<std::pair<double, std::size_t>> order;
  std::size_t positives = 0;
  for (std::size_t i = 0; i < drawn.count; ++i)
    order.emplace_back(-sign * scores[i], i), positives += sign * scores[i] > 0;
  const std::size_t end = std::min(std::max(positives, kLeastReference), drawn.count);
  const auto share = static_cast<std::size_t>(kReferenceShare * static_cast<double>(positives));
  const std::size_t first = end - std::min(std::max(share, kLeastReference), end);
  std::nth_element(order.begin(), order.begin() + end - 1, order.end());
  std::nth_element(order.begin(), order.begin() + first, order.begin() + end);
  std::vector<bool> near(drawn.count, false);
  double total = 0;
  for (std::size_t i = first; i < end; ++i)
    near[order[i].second] = true, total += weights[order[i].second];

  std::vector<std::size_t> own;
  for (std::size_t i = 0; i < drawn.places.size(); ++i) {
    if (near[drawn.places[i]]) own.push_back(drawn.positions[i]);
  }
  const Contributions contributions(model, design);
  Contributions::Workspace workspace;
  std::vector<double> means(model.encoding->columns.size(), 0.0);
  for (std::size_t at = 0; at < own.size(); at += kBlockRows) {
    const RowList rows = block_among(own, at);
    const double* values = contributions.by_column(rows, workspace);
    for (double& mean : means) {
      for (int r = 0; r < rows.count; ++r)
        mean += *values++ * design.sample().weight(rows[r]) / total;
    }
  }
  design.sample().peers().sum(means);
  return means;
}

}  // namespace

Profile take_profile(Team& team, const Predictor& model, const Design& design) {
  const Sample& sample = design.sample();
  const Table& table = sample.table();
  const ColumnIndex index(table);
  std::vector<std::size_t> sources;
  std::vector<std::vector<double>> codes(model.outputs());  // the scores have none
  for (const ColumnTransform& column : model.encoding->columns) {
    if (column.text || table.matrix) continue;
    sources.push_back(index.find(column.name, "the model uses"));
    codes.push_back(column.curves ? column.curves->codes : std::vector<double>());
  }
  Drawn drawn;
  const std::size_t n = drawn.count =
      std::min(std::clamp(kMostNumbers / (sources.size() + 1), kFewestRows, kMostRows),
               sample.all().labeled());
  const Shuffle shuffle(sample.all().labeled(), 0);
  for (std::size_t i = 0; i < n; ++i) {
    if (const auto position = sample.all().position_of(shuffle(i)))
      drawn.positions.push_back(*position), drawn.places.push_back(i);
  }

  // A run of the drawn rows for each output, and then for each column.
  const std::size_t outputs = model.outputs();
  std::vector<double> values((outputs + sources.size()) * n, 0.0), weights(n, 0.0);
  PerWorker<Predictor::Workspace> workspaces(team);
  team.run(divide_up(drawn.positions.size(), kBlockRows), [&](std::size_t b, int worker) {
    const RowList rows = block_among(drawn.positions, b * kBlockRows);
    Buffer<double>& scores = workspaces[worker].scores;
    scores.resize(outputs * rows.count);
    model.features->score(
        design, rows, nullptr, workspaces[worker].features,
        {model.heads.data(), model.features->layout().width, model.outputs(), scores.data()});
    for (int r = 0; r < rows.count; ++r) {
      const std::size_t place = drawn.places[b * kBlockRows + r];
      weights[place] = sample.weight(rows[r]);
      for (std::size_t k = 0; k < outputs; ++k) values[k * n + place] = scores[k * rows.count + r];
      for (std::size_t j = 0; j < sources.size(); ++j)
        values[(outputs + j) * n + place] = number_at(table, sources[j], sample.row(rows[r]));
    }
  });
  sample.peers().sum(values), sample.peers().sum(weights);

  std::vector<Interval> ranges = ranges_of(team, sample, sources, codes.data() + outputs);
  ranges.insert(ranges.begin(), outputs, {kInfinity, -kInfinity});
  std::vector<Histogram> all(ranges.size());
  team.run(all.size(), [&](std::size_t j, int) {
    all[j] = histogram_of(&values[j * n], weights, ranges[j], codes[j]);
  });
  Profile profile;
  profile.scores.assign(all.begin(), all.begin() + model.outputs());
  for (std::size_t j = 0; j < sources.size(); ++j)
    profile.columns[table.columns[sources[j]].name] = std::move(all[outputs + j]);
  // A wide sparse matrix would need a dense block for this.
  const bool narrow = model.encoding->columns.size() * kBlockRows <= kNumbersForRanges;
  if (model.task.classes.size() == 2 && narrow &&
      !model.features->term_map(*model.encoding).columns.empty()) {
    const double sign = favoured(model.task);
    profile.reference = reference_of(model, design, drawn, values.data(), weights, sign);
    profile.other_reference = reference_of(model, design, drawn, values.data(), weights, -sign);
  }
  return profile;
}

const Profile& profile_or_refuse(const Predictor& model) {
  if (!model.training.profile)
    fail("This model keeps no record of how its training rows were spread. Fit it again.");
  return *model.training.profile;
}

}  // namespace dualfit::detail
