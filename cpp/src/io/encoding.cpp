// The encoding in the model file. It is stored field by field, not column by column, as a sparse
// matrix may have millions of columns.
#include "io/encoding.hpp"

#include <numeric>
#include <unordered_set>

#include "model/family.hpp"

namespace dualfit::detail {

static void transfer(Archive& a, Curves& x) {
  a.record([&] {
    a.optional("knots", x.knots);
    a.optional("codes", x.codes);
    a.optional("count", x.count, 1);
    a.optional("values", x.values);
  });
}

namespace {

/// What a text column has besides its levels.
struct PlainText {
  bool pooled = false;
  std::vector<double> shares;
  std::optional<std::vector<std::string>> tolerated;
};

void transfer(Archive& a, PlainText& x) {
  a.record([&] {
    a.optional("pooled", x.pooled);
    a.field("shares", x.shares);
    a.optional("tolerated", x.tolerated);
  });
}

struct PlainEncoding {
  std::map<std::string, PlainText> text;
  // One for each column.
  std::vector<std::string> names;
  std::vector<std::optional<std::vector<std::string>>> levels;  ///< none for numbers
  std::vector<std::uint8_t> missing_feature;
  std::vector<double> fill;
  std::vector<std::optional<Curves>> curves;  ///< empty if no column has any
  // One for each feature.
  std::vector<double> center, factor, mean_square;
  std::vector<std::uint8_t> dense;  ///< these are summed first, so it matters to the last bit
};

void transfer(Archive& a, PlainEncoding& x) {
  a.record([&] {
    a.field("names", x.names);
    a.field("levels", x.levels);
    a.field("missing_feature", x.missing_feature);
    a.optional("text", x.text);
    a.field("fill", x.fill);
    a.optional("curves", x.curves);
    a.field("center", x.center);
    a.field("factor", x.factor);
    a.field("mean_square", x.mean_square);
    a.field("dense", x.dense);
  });
}

bool distinct(const std::vector<std::string>& names) {
  return std::unordered_set<std::string_view>(names.begin(), names.end()).size() == names.size();
}

bool are_shares(const std::vector<double>& shares) {
  return std::all_of(shares.begin(), shares.end(), [](double share) { return share >= 0; }) &&
         std::abs(std::accumulate(shares.begin(), shares.end(), 0.0) - 1) < 1e-6;
}

bool sound_curves(const ColumnTransform& column) {
  const auto& [knots, codes, count, values] = *column.curves;
  const bool rising =
      all_finite(knots, knots.size()) && knots.size() >= 2 &&
      std::isfinite(knots.back() - knots.front()) &&
      std::adjacent_find(knots.begin(), knots.end(), std::greater_equal()) == knots.end();
  return (column.text ? knots.empty() && codes.empty() && column.categories() > 0 : rising) &&
         count > 0 &&
         (values.empty() ? count == 1
                         : all_finite(values, static_cast<std::size_t>(count) * column.slots()));
}

PlainEncoding plain_encoding(const Encoding& encoding) {
  PlainEncoding plain;
  for (const ColumnTransform& column : encoding.columns) {
    plain.names.push_back(column.name);
    plain.levels.push_back(column.text ? std::optional(column.levels) : std::nullopt);
    plain.missing_feature.push_back(column.missing_feature);
    if (!column.shares.empty())
      plain.text[column.name] = {column.pooled, column.shares, column.tolerated};
    plain.fill.push_back(column.fill);
    if (column.curves) {
      plain.curves.resize(encoding.columns.size());
      plain.curves[plain.names.size() - 1] = column.curves;
    }
    for (int i = 0; i < column.features(); ++i) {
      plain.center.push_back(i == 0 ? column.center : 0);
      plain.factor.push_back(i == 0 ? column.factor : 1);
    }
  }
  for (int position : encoding.layout.positions) {
    plain.mean_square.push_back(encoding.layout.energy[position]);
    plain.dense.push_back(position < encoding.layout.stride);
  }
  return plain;
}

Encoding encoding_from(const PlainEncoding& plain) {
  const std::size_t columns = plain.names.size(), features = plain.center.size();
  require(columns > 0 && plain.levels.size() == columns && plain.fill.size() == columns &&
              plain.missing_feature.size() == columns && distinct(plain.names) &&
              (plain.curves.empty() || plain.curves.size() == columns),
          "each column is described once");
  require(features < (1U << 30) && all_finite(plain.center, features) &&
              all_finite(plain.factor, features) && plain.mean_square.size() == features &&
              plain.dense.size() == features,
          "each feature has a finite scale");
  Encoding encoding;
  std::size_t f = 0;
  for (std::size_t c = 0; c < columns; ++c) {
    ColumnTransform& column = encoding.columns.emplace_back();
    column.name = plain.names[c];
    column.text = plain.levels[c].has_value();
    if (column.text) column.levels = *plain.levels[c];
    column.missing_feature = plain.missing_feature[c] != 0;
    if (const auto more = plain.text.find(column.name); more != plain.text.end()) {
      const auto& [pooled, shares, tolerated] = more->second;
      column.pooled = pooled, column.shares = shares, column.tolerated = tolerated;
      require(column.text && all_finite(shares, column.categories()) && are_shares(shares),
              "each category of a text column has its share");
    }
    column.fill = plain.fill[c];
    column.first = static_cast<int>(f);
    if (!plain.curves.empty()) column.curves = plain.curves[c];
    require(!column.curves || sound_curves(column),
            "curves have rising knots, and finite values at each");
    require(column.features() > 0 && f + column.features() <= features && distinct(column.levels) &&
                !std::isinf(column.fill),
            "each column has its features");
    column.center = plain.center[f], column.factor = plain.factor[f];
    for (int i = 0; i < column.features(); ++i, ++f) {
      const bool indicator = column.text || i > 0 || column.curves;
      require(plain.dense[f] || !column.curves, "curves are dense");
      require(plain.center[f] == 0 || (plain.dense[f] && !indicator),
              "only dense numbers are centred");
      require(plain.factor[f] == 1 || !indicator, "indicators are not scaled");
    }
  }
  require(f == features, "each feature has its column");
  encoding.layout = lay_out({plain.dense.begin(), plain.dense.end()}, plain.mean_square);
  return encoding;
}

}  // namespace

void transfer(Archive& a, Encoding& encoding) {
  PlainEncoding plain = plain_encoding(encoding);
  transfer(a, plain);
  if (a.reading()) encoding = encoding_from(plain);
}

}  // namespace dualfit::detail
