// Learnt inputs for networks and kernels: each number's own curve, beside steps through its ranks.
#pragma once

#include "base/archive.hpp"
#include "data/encoding.hpp"

namespace dualfit::detail {

/// Multiply-adds for a row, roughly.
constexpr double kCurvesCost = 500;

enum class InputUse { network, distance };

/// Gives the numbers of `plain` learnt features, if `inputs` is "auto" and the table suits them.
/// If it does not, `inputs` becomes "standard".
Encoding learn_inputs(Team& team, const Sample& sample, const Specification& specification,
                      Encoding plain, InputUse use, std::string& inputs);

void check_inputs(const std::string& inputs);
inline void transfer_inputs(Archive& a, std::string& inputs) {
  a.optional("inputs", inputs, "standard");
}

}  // namespace dualfit::detail
