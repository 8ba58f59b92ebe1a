#include "simd/dispatch.hpp"

#include <cstdlib>
#include <string>

#include "dualfit/error.hpp"

namespace dualfit::simd {

extern const Kernels baseline_kernels, avx2_kernels, avx512_kernels, wide_kernels;

std::vector<const Kernels*> usable_kernels() {
  std::vector<const Kernels*> tables;
#ifdef DUALFIT_X86
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    tables.push_back(&avx512_kernels);
  }
  if (avx2) tables.push_back(&avx2_kernels);
#endif
  tables.push_back(&baseline_kernels);
#ifdef DUALFIT_WIDE_KERNELS
  tables.push_back(&wide_kernels);
#endif
  return tables;
}

namespace {

const Kernels& choose() {
  const char* wanted = std::getenv("DUALFIT_ISA");
  std::string names;
  for (const Kernels* table : usable_kernels()) {
    if (!wanted || !*wanted || std::string(wanted) == table->name) return *table;
    names += std::string(names.empty() ? "" : ", ") + table->name;
  }
  throw Error(std::string("DUALFIT_ISA is '") + wanted + "', but this processor runs only " +
              names + ". Name one of those, or unset it.");
}

}  // namespace

const Kernels& kernels() {
  static const Kernels& chosen = choose();
  return chosen;
}

}  // namespace dualfit::simd
