#include "data/view.hpp"

#include <cmath>

#include "base/text.hpp"

namespace dualfit::detail {
namespace {

int seen_column(const Encoding& encoding, const std::string& name, bool moves) {
  std::vector<std::string> names;
  for (const ColumnTransform& column : encoding.columns) {
    if (column.name == name) return count_of(names);
    names.push_back(column.name);
  }
  if (moves) {
    fail("sensitivity names column ", ColumnAt{name}, ", which the model does not see. ",
         suggest(name, names));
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

View::View(const Encoding& encoding, const std::string& name, const Value& value, double by)
    : encoding_(&encoding) {
  if (encoding.unused.count(name)) return;
  column = seen_column(encoding, name, by != 0), step = by;
  const ColumnTransform& own = encoding.columns[column];
  if (own.text && step != 0) {
    fail("Column ", ColumnAt{name}, " is text, so it cannot grow by a step. To compare two of its ",
         "levels, use counterfactual_kl.");
  }
  values_ = step != 0 ? std::vector<double>(own.features()) : features_at(own, value);
  place_values();
}

void View::place_values() {
  dense.clear(), sparse.clear();
  const int first = encoding_->columns[column].first;
  for (int j = 0; j < count_of(values_); ++j) {
    const int position = encoding_->layout.positions[first + j];
    if (position < encoding_->layout.stride) {
      dense.emplace_back(position, values_[j]);
      continue;
    }
    if (sparse_end == 0) sparse_begin = position;
    sparse_end = position + 1;
    if (values_[j] != 0) sparse.emplace_back(position, values_[j]);
  }
}

bool View::move_from(double raw) {
  const ColumnTransform& own = encoding_->columns[column];
  if (std::isnan(raw)) return false;
  if (own.curves) {
    const std::vector<double>& codes = own.curves->codes;
    if (std::find(codes.begin(), codes.end(), raw) != codes.end()) return false;
    own.curves->write(own.curves->place(raw + step), own.slots(), values_.data());
  } else {
    own.encode(raw + step, [&](int f, double number) { values_[f - own.first] = number; });
  }
  place_values();
  return true;
}

template <class T>
void View::write_row(const simd::Rows<T>& x, int r, Block<T>& out) const {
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
  out.close(r);
}

template <class T>
void View::apply(const simd::Rows<T>& x, const double* raw, Block<T>& out) const {
  out.reset(x.count, x.stride);
  std::copy_n(x.dense, out.dense.size(), out.dense.data());
  if (step == 0) {
    for (int r = 0; r < x.count; ++r) write_row(x, r, out);
    return;
  }
  View moved = *this;
  for (int r = 0; r < x.count; ++r)
    moved.move_from(raw[r]) ? moved.write_row(x, r, out) : out.copy(r, x, r);
}

template void View::apply(const simd::Rows<float>&, const double*, Block<float>&) const;
template void View::apply(const simd::Rows<double>&, const double*, Block<double>&) const;

}  // namespace dualfit::detail
