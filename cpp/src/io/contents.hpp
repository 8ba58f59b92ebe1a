// What a model file holds, field by field. docs/model-file.md describes it.
#pragma once

#include <string>
#include <string_view>

#include "dualfit/model.hpp"

namespace dualfit::detail {

void append_contents(const Model& model, std::string& out);
/// Any bytes at all give a model that is safe to use, or an Error.
Model read_contents(std::string_view contents);

}  // namespace dualfit::detail
