// Tells rows that were copied from rows that agree by chance.
#pragma once

#include <optional>

#include "data/sample.hpp"

namespace dualfit::detail {

/// If the sample names no unit, and its equal rows are evidently copies: its data, with a unit for
/// each set of them. Rows are equal if they agree in the target and in all of `columns`.
std::optional<Dataset> with_copies_as_units(const Sample& sample, const Task& task,
                                            const std::vector<std::size_t>& columns);

}  // namespace dualfit::detail
