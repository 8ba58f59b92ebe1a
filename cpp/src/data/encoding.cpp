#include "data/encoding.hpp"

#include <cmath>
#include <numeric>

#include "base/ranges.hpp"
#include "base/text.hpp"
#include "data/levels.hpp"
#include "data/moments.hpp"

namespace dualfit::detail {
namespace {

/// A feature that is not zero in this share of rows is cheaper to store for all of them.
constexpr double kDenseShare = 0.5;
/// A deviation this small beside the mean is a constant that was computed in several ways.
constexpr double kRounding = 4e-16;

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

void add_numeric(Builder& builder, ColumnTransform& column, Moments m, bool sparse_source,
                 const std::optional<WildColumn>& wild, const EncodingRules& rules) {
  if (wild) {
    m.mean = wild->median, m.variance = wild->spread * wild->spread;
    builder.encoding.wild.push_back(*wild);
    builder.encoding.wild.back().column = builder.encoding.columns.size() - 1;
  }
  const bool rounding = m.variance > 0 && std::sqrt(m.variance) <= kRounding * std::abs(m.mean);
  if (rounding) m.variance = 0;
  const bool common = m.density >= kDenseShare;
  const bool stays_sparse =
      sparse_source || !rules.scale || (rules.spare_zeros && m.density < kDenseShare / 2);
  const bool centered = rules.center && !m.indicator && (common || !stays_sparse);
  const double center = column.center = centered ? m.mean : 0;
  const double deviation = m.variance > 0 ? std::sqrt(m.variance) : std::abs(m.mean);
  column.factor = rules.scale && !m.indicator && deviation > 1e-150 ? 1 / deviation : 1;
  if (rounding && centered) column.factor = 0;
  const double energy = (m.variance + std::pow(m.mean - center, 2)) * column.factor * column.factor;
  builder.add(energy, centered || common);
  column.fill = m.median;
  column.missing_feature = m.missing > 0;
  if (column.missing_feature) builder.add_indicator(m.missing);
}

void add_text(Team& team, Builder& builder, ColumnTransform& column, const Sample& sample,
              const Column& source, const EncodingRules& rules,
              std::vector<std::string>& warnings) {
  const std::size_t values = learn_levels(team, sample, source, rules, column);
  for (int category = 0; category < column.categories(); ++category) {
    if (column.indicator(category) >= 0) builder.add_indicator(column.shares[category]);
  }
  if (values <= std::max<std::size_t>(20, sample.all().labeled() / 2)) return;
  warnings.push_back(concat("Column ", quote(column.name), " has ", values, " levels in ",
                            sample.all().labeled(), " rows, like an identifier. The model can ",
                            column.pooled ? "learn little from" : "only memorise",
                            " it: list it in `ignore`."));
}

}  // namespace

std::vector<std::size_t> visible_columns(const Sample& sample,
                                         const std::vector<std::string>& ignore) {
  const Table& table = sample.table();
  const ColumnIndex index(table);
  std::vector<bool> ignored(table.columns.size(), false);
  for (const std::string& name : ignore) ignored[index.find(name, "`ignore` lists")] = true;
  if (const auto& unit = sample.data().unit) ignored[index.find(*unit, "`unit` names")] = true;
  std::vector<std::size_t> visible;
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    if (!ignored[j] && !table.columns[j].sensitive) visible.push_back(j);
  }
  if (visible.empty()) fail("X has no columns for the model to see: at least one is needed.");
  return visible;
}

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
  std::vector<std::size_t> visible;
  for (std::size_t j : visible_columns(sample, rules.ignore)) {
    if (!rules.unused.count(table.columns[j].name)) visible.push_back(j);
  }
  std::vector<std::size_t> numeric;
  for (std::size_t j : visible) {
    if (table.columns[j].kind != Column::Kind::text) numeric.push_back(j);
  }
  const std::vector<Moments> moments = find_moments(team, sample, numeric, rules.impute);
  std::vector<std::optional<WildColumn>> wild(numeric.size());
  if (rules.by_ordinary_cells) wild = find_wild(team, sample, numeric, moments);

  Builder builder;
  builder.encoding.unused = rules.unused;
  std::size_t n = 0;
  for (std::size_t j : visible) {
    const Column& source = table.columns[j];
    ColumnTransform& column = builder.encoding.columns.emplace_back();
    column.name = source.name;
    column.first = builder.features();
    if (source.kind == Column::Kind::text) {
      add_text(team, builder, column, sample, source, rules, warnings);
    } else {
      add_numeric(builder, column, moments[n], source.kind == Column::Kind::sparse, wild[n], rules);
      ++n;
    }
  }
  return builder.finish();
}

Encoding with_curves(Encoding encoding, const std::vector<CurvedColumn>& curved) {
  std::vector<bool> dense;
  std::vector<double> energy;
  auto next = curved.begin();
  for (int c = 0; c < count_of(encoding.columns); ++c) {
    ColumnTransform& column = encoding.columns[c];
    const int was = std::exchange(column.first, count_of(dense));
    if (next != curved.end() && next->column == c) {
      column.curves = next->curves, column.center = 0, column.factor = 1;
      energy.insert(energy.end(), next->energy.begin(), next->energy.end());
      dense.resize(energy.size(), true);
      ++next;
      continue;
    }
    for (int f = was; f < was + column.features(); ++f) {
      const int position = encoding.layout.positions[f];
      dense.push_back(position < encoding.layout.stride);
      energy.push_back(encoding.layout.energy[position]);
    }
  }
  encoding.layout = lay_out(dense, energy);
  return encoding;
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
