// The choice of instruction set.
#pragma once

#include <type_traits>
#include <vector>

#include "simd/kernels.hpp"

namespace dualfit::simd {

/// The tables that this processor can run, fastest first.
std::vector<const Kernels*> usable_kernels();

/// The fastest of them, or the one that the environment variable DUALFIT_ISA names.
const Kernels& kernels();

template <class T>
const RealKernels<T>& kernels_of(const Kernels& table = kernels()) {
  if constexpr (std::is_same_v<T, float>) {
    return table.single;
  } else {
    return table.dual;
  }
}

}  // namespace dualfit::simd
