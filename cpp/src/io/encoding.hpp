#pragma once

#include "base/archive.hpp"
#include "data/encoding.hpp"

namespace dualfit::detail {

/// A reader refuses parts that do not fit together.
void transfer(Archive& a, Encoding& encoding);

}  // namespace dualfit::detail
