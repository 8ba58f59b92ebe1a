#include "dualfit/table.hpp"

#include <cmath>
#include <string_view>
#include <unordered_map>

#include "base/text.hpp"

namespace dualfit {

Table Table::dense(Reals values, std::size_t rows, std::size_t columns) {
  return dense(values, rows, columns, static_cast<std::ptrdiff_t>(columns), 1);
}

Table Table::dense(Reals values, std::size_t rows, std::size_t columns, std::ptrdiff_t row_stride,
                   std::ptrdiff_t column_stride) {
  Table table(rows);
  table.columns.reserve(columns);
  for (std::size_t j = 0; j < columns; ++j) {
    const std::ptrdiff_t offset = values.data ? static_cast<std::ptrdiff_t>(j) * column_stride : 0;
    table.add_numbers(std::to_string(j), values + offset, row_stride);
  }
  return table;
}

Table Table::sparse(std::size_t rows, const SparseRows& matrix) {
  Table table(rows);
  table.matrix = matrix;
  table.columns.resize(matrix.width);
  for (std::size_t j = 0; j < matrix.width; ++j) {
    table.columns[j].name = std::to_string(j);
    table.columns[j].kind = Column::Kind::sparse;
  }
  return table;
}

Column& Table::add_numbers(std::string name, Reals values, std::ptrdiff_t stride) {
  Column& column = columns.emplace_back();
  column.name = std::move(name);
  column.values = values;
  column.stride = stride;
  return column;
}

Column& Table::add_text(std::string name, const std::int32_t* codes,
                        std::vector<std::string> levels) {
  Column& column = columns.emplace_back();
  column.name = std::move(name);
  column.kind = Column::Kind::text;
  column.codes = codes;
  column.levels = std::move(levels);
  return column;
}

Column& Table::add_text(std::string name, const std::vector<std::string>& values,
                        const std::optional<std::string>& missing) {
  if (values.size() != rows) {
    detail::fail("Column ", detail::quote(name), " has ", values.size(),
                 " values, but the table has ", rows, " rows.");
  }
  const auto codes = std::make_shared<std::vector<std::int32_t>>(rows, -1);
  std::vector<std::string> levels;
  std::unordered_map<std::string_view, std::int32_t> known;
  for (std::size_t r = 0; r < rows; ++r) {
    if (values[r] == missing) continue;
    const auto [place, fresh] =
        known.try_emplace(values[r], static_cast<std::int32_t>(levels.size()));
    if (fresh) levels.push_back(values[r]);
    (*codes)[r] = place->second;
  }
  Column& column = add_text(std::move(name), codes->data(), std::move(levels));
  column.owner = codes;
  return column;
}

Table& Table::rename(const std::vector<std::string>& names) {
  if (names.size() != columns.size())
    detail::fail("The table has ", columns.size(), " columns, but ", names.size(),
                 " names were given.");
  for (std::size_t j = 0; j < names.size(); ++j) columns[j].name = names[j];
  return *this;
}

Dataset with_exposure(Dataset data, const double* exposure, std::string name) {
  using detail::RowAt;
  const std::size_t rows = data.table.rows - std::min(data.unlabeled, data.table.rows);
  if (rows > 0 && !(data.targets && exposure))
    detail::fail("The data set lacks targets or exposure.");
  const auto both = std::make_shared<std::vector<double>>(2 * rows, 0.0);
  double *const rates = both->data(), *const weights = rates + rows;
  for (std::size_t r = 0; r < rows; ++r) {
    const double weight = data.weights ? data.weights[r] : 1, amount = exposure[r];
    if (weight == 0) continue;
    if (!(amount >= 0 && std::isfinite(amount)))
      detail::fail("exposure has ", amount, " in ", RowAt{r},
                   ". It must be finite and not negative.");
    if (amount == 0 && data.targets[r] != 0) {
      detail::fail("exposure is 0 in ", RowAt{r}, ", but y is ", data.targets[r],
                   " there. Correct one, or drop the row.");
    }
    if (amount > 0) rates[r] = data.targets[r] / amount, weights[r] = weight * amount;
  }
  data.targets = rates, data.weights = weights, data.owner = both;
  data.exposure = std::move(name);
  return data;
}

}  // namespace dualfit
