#include "data/encoding.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "base/ranges.hpp"
#include "base/text.hpp"
#include "data/moments.hpp"

namespace dualfit::detail {
namespace {

/// A feature that is not zero in this share of rows is cheaper to store for all of them.
constexpr double kDenseShare = 0.5;
/// A text column with this share of numbers is taken for a numeric one with a stray word in it.
constexpr double kNumericShare = 0.8;

/// Collects features one by one, and then lays them out.
class Builder {
 public:
  int features() const { return count_of(dense_); }
  void add(double energy, bool dense) {
    energy_.push_back(energy);
    dense_.push_back(dense);
  }
  void add_indicator(double share) { add(share, share >= kDenseShare); }

  Encoding finish() {
    encoding.layout = lay_out(dense_, energy_);
    return std::move(encoding);
  }

  Encoding encoding;

 private:
  std::vector<double> energy_;
  std::vector<bool> dense_;
};

void add_numeric(Builder& builder, ColumnTransform& column, const Moments& m, bool sparse_source,
                 const EncodingRules& rules) {
  const bool common = m.density >= kDenseShare;
  const bool stays_sparse =
      sparse_source || !rules.scale || (rules.spare_zeros && m.density < kDenseShare / 2);
  const bool centered = rules.center && !m.indicator && (common || !stays_sparse);
  const double center = column.center = centered ? m.mean : 0;
  const double deviation = m.variance > 0 ? std::sqrt(m.variance) : std::abs(m.mean);
  const double factor = column.factor =
      rules.scale && !m.indicator && deviation > 1e-150 ? 1 / deviation : 1;
  const double energy = (m.variance + std::pow(m.mean - center, 2)) * factor * factor;
  builder.add(energy, centered || common);
  column.fill = m.median;
  column.missing_feature = m.missing > 0;
  if (column.missing_feature) builder.add_indicator(m.missing);
}

struct Usage {
  double weight = 0;
  std::size_t rows = 0;
};

void refuse_stray_word(const Sample& sample, const Column& source,
                       const std::map<std::string, Usage>& by_level) {
  std::size_t numbers = 0, words = 0;
  for (const auto& [level, usage] : by_level) (parse_number(level) ? numbers : words) += usage.rows;
  if (static_cast<double>(numbers) < kNumericShare * static_cast<double>(numbers + words)) return;
  for (std::size_t i = 0; words > 0 && i < sample.labeled(); ++i) {
    const std::int32_t code = source.codes[sample.row(i)];
    if (code < 0 || parse_number(source.levels[code])) continue;
    fail("Column ", ColumnAt{source.name}, " is nearly all numbers, but has ",
         quote(source.levels[code]), " in ", RowAt{sample.row(i)},
         ". Correct that value or mark it as missing; if the column ",
         "really holds categories, give it a categorical type.");
  }
}

void add_text(Team& team, Builder& builder, ColumnTransform& column, const Sample& sample,
              const Column& source) {
  const std::size_t slots = source.levels.size() + 1;  // "missing" comes first
  std::vector<double> weights = sum_ranges(
      team, sample.labeled(), 2 * slots, [&](std::size_t first, std::size_t end, double* sums) {
        for (std::size_t i = first; i < end; ++i) {
          const std::int32_t slot = std::max(source.codes[sample.row(i)] + 1, 0);
          sums[slot] += sample.weight(i);
          ++sums[slots + slot];
        }
      });
  const std::vector<std::size_t> counts(weights.begin() + static_cast<std::ptrdiff_t>(slots),
                                        weights.end());
  weights.resize(slots);
  std::map<std::string, Usage> by_level;
  Usage missing;
  bool categorical = false;
  for (const auto& [levels, their_weights, their_counts, as_categories] :
       sample.peers().gather(source.levels, weights, counts, source.categorical)) {
    categorical |= as_categories;
    for (std::size_t slot = 0; slot < their_counts.size(); ++slot) {
      if (their_counts[slot] == 0) continue;
      Usage& usage = slot == 0 ? missing : by_level[levels[slot - 1]];
      usage.weight += their_weights[slot], usage.rows += their_counts[slot];
    }
  }
  if (!categorical) refuse_stray_word(sample, source, by_level);
  column.text = true;
  for (const auto& [level, usage] : by_level) column.levels.push_back(level);
  sort_levels(column.levels);
  column.missing_feature = missing.rows > 0;
  for (int category = 0; category < column.categories(); ++category) {
    const Usage& usage =
        category < count_of(column.levels) ? by_level[column.levels[category]] : missing;
    if (column.indicator(category) >= 0) builder.add_indicator(usage.weight / sample.all_weight());
  }
}

std::vector<std::size_t> visible_columns(const Table& table, const EncodingRules& rules) {
  const ColumnIndex index(table);
  std::vector<bool> ignored(table.columns.size(), false);
  for (const std::string& name : rules.ignore) ignored[index.find(name, "`ignore` lists")] = true;
  std::vector<std::size_t> visible;
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    if (!ignored[j] && !table.columns[j].sensitive) visible.push_back(j);
  }
  if (visible.empty()) fail("X has no columns for the model to see: at least one is needed.");
  return visible;
}

}  // namespace

Layout lay_out(const std::vector<bool>& dense, const std::vector<double>& energy) {
  Layout layout;
  layout.constant = static_cast<int>(std::count(dense.begin(), dense.end(), true));
  layout.stride = round_up(layout.constant + 1, simd::kPad);
  int next_dense = 0, next_sparse = layout.stride;
  for (bool is_dense : dense) layout.positions.push_back(is_dense ? next_dense++ : next_sparse++);
  layout.width = round_up(next_sparse, simd::kPad);
  layout.energy.assign(layout.width, 0.0);
  for (std::size_t f = 0; f < energy.size(); ++f) layout.energy[layout.positions[f]] = energy[f];
  layout.energy[layout.constant] = 1;
  return layout;
}

Layout Layout::dense(int features, int stride) {
  Layout layout{features, stride, stride, std::vector<int>(features), std::vector<double>(stride)};
  std::iota(layout.positions.begin(), layout.positions.end(), 0);
  std::fill_n(layout.energy.begin(), features + 1, 1.0);
  return layout;
}

std::vector<std::string> Encoding::names() const {
  std::vector<std::string> names;
  for (const ColumnTransform& column : columns) column.add_names(names);
  return names;
}

Interval bounds_of(const ColumnTransform& column, const ColumnBounds& bounds) {
  const auto given = bounds.find(column.name);
  return given == bounds.end() ? Interval{-kInfinity, kInfinity}
                               : Interval{given->second.first, given->second.second};
}

Interval Encoding::range(const ColumnBounds& bounds,
                         const std::function<double(int)>& weight) const {
  Interval total{0, 0};
  total.add(weight(layout.constant), {constant, constant});
  for (const ColumnTransform& column : columns) {
    total.add(1, column.range(bounds_of(column, bounds),
                              [&](int f) { return weight(layout.positions[f]); }));
  }
  return total;
}

Encoding learn_encoding(Team& team, const Sample& sample, const EncodingRules& rules,
                        std::vector<std::string>& warnings) {
  const Table& table = sample.table();
  const std::vector<std::size_t> visible = visible_columns(table, rules);
  std::vector<std::size_t> numeric;
  for (std::size_t j : visible) {
    if (table.columns[j].kind != Column::Kind::text) numeric.push_back(j);
  }
  const std::vector<Moments> moments = find_moments(team, sample, numeric, rules.impute);

  Builder builder;
  auto next_moments = moments.begin();
  for (std::size_t j : visible) {
    const Column& source = table.columns[j];
    ColumnTransform& column = builder.encoding.columns.emplace_back();
    column.name = source.name;
    column.first = builder.features();
    if (source.kind == Column::Kind::text) {
      add_text(team, builder, column, sample, source);
    } else {
      add_numeric(builder, column, *next_moments++, source.kind == Column::Kind::sparse, rules);
    }
    if (column.levels.size() > std::max<std::size_t>(20, sample.all().labeled() / 2)) {
      warnings.push_back(concat("Column ", quote(column.name), " has ", column.levels.size(),
                                " levels in ", sample.all().labeled(),
                                " rows, like an identifier. The ",
                                "model can only memorise it: list it in `ignore`."));
    }
  }
  return builder.finish();
}

void sort_levels(std::vector<std::string>& levels) {
  std::sort(levels.begin(), levels.end());
  if (!std::all_of(levels.begin(), levels.end(), [](auto& s) { return parse_number(s); })) return;
  std::stable_sort(levels.begin(), levels.end(),
                   [](auto& a, auto& b) { return *parse_number(a) < *parse_number(b); });
}

void refuse_number(const std::string& column, std::size_t row, double value) {
  std::string what = number_text(value);
  const char* remedy = "That is too large to compute with: rescale or correct it.";
  if (std::isinf(value)) what = "infinity", remedy = "Replace it, or drop the row.";
  if (std::isnan(value)) {
    what = "a missing value (NaN)";
    remedy = "Fill it in, drop the row, or fit with missing='impute'.";
  }
  fail("X has ", what, " in ", RowAt{row}, " of column ", ColumnAt{column}, ". ", remedy);
}

}  // namespace dualfit::detail
