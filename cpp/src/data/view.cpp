#include "data/view.hpp"

#include <cmath>

#include "base/text.hpp"

namespace dualfit::detail {
namespace {

const ColumnTransform& seen_column(const Encoding& encoding, const std::string& name) {
  for (const ColumnTransform& column : encoding.columns) {
    if (column.name == name) return column;
  }
  fail("The model never sees column ", quote(name), ", so a counterfactual on it would hold ",
       "trivially. Let the model see it, or compare its groups with demographic_parity.");
}

/// The column's features, were it to hold this value.
std::vector<double> features_at(const ColumnTransform& column, const Value& value) {
  std::vector<double> values(column.features(), 0.0);
  const auto put = [&](int feature, double number) { values[feature - column.first] = number; };
  if (column.text) {
    const auto level = std::find(column.levels.begin(), column.levels.end(), level_text(value));
    if (level == column.levels.end()) {
      fail("Column ", quote(column.name), " has no level ", literal(value), ". ",
           column.pooled ? "If it is a rare one, lower min_level_rows. " : "",
           suggest(level_text(value), column.levels));
    }
    column.encode_level(static_cast<int>(level - column.levels.begin()), put);
    return values;
  }
  const std::optional<double> number = as_number(value);
  if (!number || !(std::abs(*number) < 1e30)) {
    fail("Column ", quote(column.name), " holds numbers, so a counterfactual cannot set it to ",
         literal(value), ".");
  }
  column.encode(*number, put);
  return values;
}

}  // namespace

View::View(const Encoding& encoding, const std::string& name, const Value& value) {
  const ColumnTransform& column = seen_column(encoding, name);
  const std::vector<double> values = features_at(column, value);
  for (int f = column.first; f < column.first + column.features(); ++f) {
    const int position = encoding.layout.positions[f];
    const double number = values[f - column.first];
    if (position < encoding.layout.stride) {
      dense.emplace_back(position, number);
      continue;
    }
    if (sparse_end == 0) sparse_begin = position;
    sparse_end = position + 1;
    if (number != 0) sparse.emplace_back(position, number);
  }
}

template <class T>
void View::apply(const simd::Rows<T>& x, Block<T>& out) const {
  out.reset(x.count, x.stride);
  std::copy_n(x.dense, out.dense.size(), out.dense.data());
  for (int r = 0; r < x.count; out.close(r++)) {
    for (const auto& [position, number] : dense) out.row(r)[position] = static_cast<T>(number);
    int e = x.sparse.start[r];
    const int end = x.sparse.start[r + 1];
    for (; e < end && x.sparse.index[e] < sparse_begin; ++e) {
      out.push(x.sparse.index[e], x.sparse.value[e]);
    }
    for (const auto& [position, number] : sparse) out.push(position, static_cast<T>(number));
    for (; e < end; ++e) {
      if (x.sparse.index[e] >= sparse_end) out.push(x.sparse.index[e], x.sparse.value[e]);
    }
  }
}

template void View::apply(const simd::Rows<float>&, Block<float>&) const;
template void View::apply(const simd::Rows<double>&, Block<double>&) const;

}  // namespace dualfit::detail
