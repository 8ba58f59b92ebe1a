// Gives each feature its position in a row.
#pragma once

#include "data/encoding.hpp"

namespace dualfit::detail {

/// Takes, for each feature, whether it is dense and its mean square.
Layout lay_out(const std::vector<bool>& dense, const std::vector<double>& energy);

}  // namespace dualfit::detail
