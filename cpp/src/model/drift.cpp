#include "base/ranges.hpp"
#include "base/text.hpp"
#include "model/profile.hpp"

namespace dualfit::detail {
namespace {

/// As is usual, an empty bin counts as this share, so that the index stays finite.
constexpr double kLeastShare = 1e-4;
/// A batch with this many rows is judged by that many, spread evenly over it.
constexpr std::size_t kLargeBatch = 100;
constexpr double kMuchOutside = 0.25;
constexpr std::size_t kBlocksPerTask = 16;

bool outside(const Histogram& known, double value) {
  constexpr double kFloatRounding = 2e-7;  // the same rows, as float32, are not outside
  const double slack = kFloatRounding * std::abs(value);
  return (std::isinf(value) || value + slack < known.low || value - slack > known.high) &&
         !is_code(known.codes, value);
}

void count(const Histogram& known, double value, double* counts) {
  ++counts[bin_of(known, value)];
  counts[known.shares.size()] += outside(known, value);
}

/// `counts` has the rows of each bin, and then those outside.
DriftLine compare(std::string name, const std::vector<double>& shares, const double* counts,
                  double rows) {
  DriftLine line{std::move(name), 0, counts[shares.size()] / rows};
  for (std::size_t bin = 0; bin < shares.size(); ++bin) {
    const double then = std::max(shares[bin], kLeastShare),
                 now = std::max(counts[bin] / rows, kLeastShare);
    line.psi += (now - then) * std::log(now / then);
  }
  return line;
}

DriftLine of_levels(const ColumnTransform& column, const Table& table, std::size_t j) {
  const Column& source = table.columns[j];
  LevelIndex index(column);
  index.prepare();
  std::vector<int> categories = {index.missing()};
  for (const std::string& level : source.levels) categories.push_back(index.find(level));
  std::vector<double> shares = column.shares, counts(shares.size() + 2, 0.0);
  for (std::size_t r = 0; r < table.rows; ++r) {
    const int category = source.kind == Column::Kind::text
                             ? categories[std::max(source.codes[r] + 1, 0)]
                             : index.find(number_at(table, j, r));
    ++counts[category < 0 ? shares.size() : std::min<std::size_t>(category, shares.size())];
  }
  counts.back() = counts[shares.size()];
  shares.push_back(0);  // of the unseen levels
  return compare(column.name, shares, counts.data(), static_cast<double>(table.rows));
}

}  // namespace

Drift measure_drift(Team& team, const Predictor& model, const Design& design) {
  const Profile& profile = profile_or_refuse(model);
  const Table& table = design.sample().table();
  const auto rows = static_cast<double>(table.rows);
  if (table.rows == 0) fail("X has no rows: at least one is needed.");
  const ColumnIndex index(table);
  Drift drift;
  for (const ColumnTransform& column : model.encoding->columns) {
    const std::size_t j = index.find(column.name, "the model uses");
    if (column.text) drift.columns.push_back(of_levels(column, table, j));
    const auto known = profile.columns.find(column.name);
    if (column.text || known == profile.columns.end()) continue;
    const std::vector<double> counts =
        sum_ranges(team, table.rows, known->second.shares.size() + 1,
                   [&](std::size_t first, std::size_t end, double* sums) {
                     for (std::size_t r = first; r < end; ++r)
                       count(known->second, number_at(table, j, r), sums);
                   });
    drift.columns.push_back(compare(column.name, known->second.shares, counts.data(), rows));
  }

  const int outputs = std::min(model.outputs(), count_of(profile.scores));
  std::vector<std::size_t> starts = {0};
  for (const Histogram& known : profile.scores)
    starts.push_back(starts.back() + known.shares.size() + 1);
  std::vector<double> counts(starts.back(), 0.0);
  PerWorker<Predictor::Workspace> workspaces(team);
  sum_blocks(team, divide_up(table.rows, kBlockRows), kBlocksPerTask, counts.size(), counts.data(),
             [&](std::size_t b, int worker, double* sums) {
               const RowList block = block_of(b, table.rows);
               Buffer<double>& scores = workspaces[worker].scores;
               scores.resize(model.outputs() * block.count);
               model.features->score(design, block, nullptr, workspaces[worker].features,
                                     {model.heads.data(), model.features->layout().width,
                                      model.outputs(), scores.data()});
               for (int k = 0; k < outputs; ++k) {
                 for (int r = 0; r < block.count; ++r)
                   count(profile.scores[k], scores[k * block.count + r], sums + starts[k]);
               }
             });
  for (int k = 0; k < outputs; ++k) {
    const std::string name =
        outputs == 1 ? "score" : "score of " + level_text(model.task.classes[k]);
    drift.scores.push_back(compare(name, profile.scores[k].shares, &counts[starts[k]], rows));
  }
  return drift;
}

std::map<std::string, std::string> range_warnings(const Predictor& model, const Sample& sample) {
  const Table& table = sample.table();
  std::map<std::string, std::string> warnings;
  if (!model.training.profile || table.rows < kLargeBatch || table.matrix) return warnings;
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    const Column& column = table.columns[j];
    const auto known = model.training.profile->columns.find(column.name);
    if (known == model.training.profile->columns.end() || column.kind != Column::Kind::numbers)
      continue;
    double share = 0;
    for (std::size_t i = 0; i < kLargeBatch; ++i)
      share += outside(known->second, number_at(table, j, i * table.rows / kLargeBatch));
    if ((share /= kLargeBatch) < kMuchOutside) continue;
    warnings[column.name] =
        concat("About ", std::lround(100 * share), "% of column ", quote(column.name),
               " lies outside its range in training. Check its unit, and see drift().");
  }
  return warnings;
}

}  // namespace dualfit::detail
