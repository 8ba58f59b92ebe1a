// What a model file holds, field by field. docs/model-file.md describes it.
#pragma once

#include <string>
#include <string_view>

#include "base/archive.hpp"
#include "dualfit/model.hpp"

namespace dualfit::detail {

constexpr std::uint32_t kFormat = 2;

void write_contents(Archive& a, const Model& model);
/// Any bytes at all give a model that is safe to use, or an Error.
Model read_contents(std::string_view contents, std::uint32_t format);

}  // namespace dualfit::detail
