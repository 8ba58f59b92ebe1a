#include "dualfit/table.hpp"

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

}  // namespace dualfit
