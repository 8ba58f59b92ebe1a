// Data, as views of the caller's own memory, which must outlive every use of the view.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "dualfit/transport.hpp"

namespace dualfit {

/// A class label, a level of a column or a number.
struct Value {
  Value() = default;
  Value(bool flag) : data(flag) {}
  Value(int number) : data(static_cast<double>(number)) {}
  Value(double number) : data(number) {}
  Value(const char* text) : data(std::string(text)) {}
  Value(std::string text) : data(std::move(text)) {}

  std::variant<double, bool, std::string> data;
};

/// An array of float or double.
struct Reals {
  Reals() = default;
  Reals(const float* values) : data(values), single(true) {}
  Reals(const double* values) : data(values) {}

  double operator[](std::ptrdiff_t i) const {
    return single ? static_cast<double>(static_cast<const float*>(data)[i])
                  : static_cast<const double*>(data)[i];
  }
  Reals operator+(std::ptrdiff_t i) const {
    return single ? Reals(static_cast<const float*>(data) + i)
                  : Reals(static_cast<const double*>(data) + i);
  }

  const void* data = nullptr;
  bool single = false;
};

/// An array of 32-bit or 64-bit indices.
struct Indices {
  Indices() = default;
  Indices(const std::int32_t* values) : data(values) {}
  Indices(const std::int64_t* values) : data(values), wide(true) {}

  std::int64_t operator[](std::ptrdiff_t i) const {
    return wide ? static_cast<const std::int64_t*>(data)[i]
                : static_cast<const std::int32_t*>(data)[i];
  }

  const void* data = nullptr;
  bool wide = false;
};

struct Column {
  enum class Kind { numbers, text, sparse };

  std::string name;
  Kind kind = Kind::numbers;
  /// numbers: row r is values[r * stride], and NaN is missing.
  Reals values;
  std::ptrdiff_t stride = 1;
  /// text: row r is levels[codes[r]], and a negative code is missing.
  const std::int32_t* codes = nullptr;
  std::vector<std::string> levels;
  /// text: the levels are meant as categories even if they look like numbers.
  bool categorical = false;
  /// Constraints may name it, but the model never sees it. A measure over groups with no `by`
  /// uses the intersections of all such columns.
  bool sensitive = false;
  /// Keeps alive whatever the column views, if the caller does not.
  std::shared_ptr<const void> owner;
};

/// Compressed sparse rows. Within a row the column indices increase.
struct SparseRows {
  Indices starts;
  Indices columns;
  Reals values;
  std::size_t width = 0;
};

/// Named columns of equal length. The columns of a matrix are named "0", "1" and so on.
struct Table {
  explicit Table(std::size_t row_count = 0) : rows(row_count) {}

  /// Strides count elements; the default is row-major.
  static Table dense(Reals values, std::size_t rows, std::size_t columns);
  static Table dense(Reals values, std::size_t rows, std::size_t columns, std::ptrdiff_t row_stride,
                     std::ptrdiff_t column_stride);
  /// Views an Eigen matrix, map or block, in either storage order.
  template <class Matrix>
  static Table dense(const Matrix& values) {
    return dense(values.data(), static_cast<std::size_t>(values.rows()),
                 static_cast<std::size_t>(values.cols()), values.rowStride(), values.colStride());
  }
  static Table sparse(std::size_t rows, const SparseRows& matrix);

  /// The reference that these return lasts until the next column is added.
  Column& add_numbers(std::string name, Reals values, std::ptrdiff_t stride = 1);
  Column& add_text(std::string name, const std::int32_t* codes, std::vector<std::string> levels);
  /// Codes one string for each row, and keeps the codes. A string equal to `missing` is missing.
  Column& add_text(std::string name, const std::vector<std::string>& values,
                   const std::optional<std::string>& missing = std::nullopt);
  /// Gives every column a name, in order.
  Table& rename(const std::vector<std::string>& names);

  std::size_t rows = 0;
  std::vector<Column> columns;
  /// Holds the first `matrix->width` columns.
  std::optional<SparseRows> matrix;
};

/// A table with its targets.
struct Dataset {
  Table table;
  /// One for each labelled row: an index into the classes, or the number to predict.
  const double* targets = nullptr;
  /// One for each labelled row, or null for equal weights. Rows of weight 0 are dropped.
  const double* weights = nullptr;
  /// This many rows at the end of the table have no target, and weigh 1.
  std::size_t unlabeled = 0;
  /// Set it if other processes hold the rest of the rows.
  Shard shard = {};
  /// The column that says who or what each row belongs to, such as a patient. The model never sees
  /// it. In a requirement each unit weighs the same, hold-outs keep it whole, and bounds count
  /// units.
  std::optional<std::string> unit = std::nullopt;
  /// Keeps alive the targets and weights, if the caller does not.
  std::shared_ptr<const void> owner = nullptr;
  /// Set by with_exposure: the name of the exposure's column, or "" if it has none.
  std::optional<std::string> exposure = std::nullopt;
};

/// For targets that are totals over an exposure, such as years insured: one for each labelled row.
/// Targets become rates, and weights are multiplied by it, so a model predicts for one unit.
/// The model then asks for an exposure wherever it is given targets. It remembers `name`, under
/// which Python and the command line look for the column.
Dataset with_exposure(Dataset data, const double* exposure, std::string name = "");

}  // namespace dualfit
