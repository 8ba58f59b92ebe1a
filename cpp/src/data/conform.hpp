// A new table, read as the training table was, whichever way it came in.
#pragma once

#include "data/encoding.hpp"
#include "data/written.hpp"

namespace dualfit::detail {

/// How text is read in one of a model's numeric columns.
NumberForm form_of(const ColumnTransform& column, const NumberForms& forms);

/// Reads text where training had numbers, and respells levels as training had them, so that one
/// group never becomes two. Rows of weight 0 may hold anything.
Dataset conform(Dataset data, const Encoding& encoding, const NumberForms& forms);

/// `problem` is that of a Reading.
[[noreturn]] void refuse_reading(const std::string& column, const std::string& value,
                                 const char* problem, std::size_t row);

}  // namespace dualfit::detail
