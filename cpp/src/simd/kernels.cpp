// Compiled once for each instruction set. It includes no Eigen and no standard templates, and
// keeps everything but its table private, so no wide instruction can leak into shared code.
#include "simd/kernels.hpp"

namespace dualfit::simd {
namespace {

#include "simd/vector.inl"

#include "simd/panel.inl"
#include "simd/product.inl"
#include "simd/rows.inl"

template <class T>
constexpr RealKernels<T> kReal = {multiply<T>, gather<T>,        add_sparse<T>, scatter_sparse<T>,
                                  activate<T>, head_backward<T>, chain<T>,      adam<T>};

}  // namespace

extern const Kernels DUALFIT_TABLE;
const Kernels DUALFIT_TABLE = {DUALFIT_NAME, kReal<float>, kReal<double>, score,
                               scatter,      scale_rows,   sparse_gram,   manhattan,
                               moments,      decay,        logistic,      widen};

}  // namespace dualfit::simd
