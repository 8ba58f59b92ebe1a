// Compiled once for each instruction set. It includes no Eigen and no standard templates, and
// keeps everything but its table private, so no wide instruction can leak into shared code.
#include "simd/kernels.hpp"

#include "simd/cells.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace dualfit::simd {
namespace {

#include "simd/vector.inl"

#include "simd/band.inl"
#include "simd/product.inl"

#include "simd/layer.inl"
#include "simd/nonzeros.inl"
#include "simd/panel.inl"
#include "simd/rows.inl"

#include "simd/gather.inl"

template <class T>
constexpr RealKernels<T> kReal = {kWidest<T>,   multiply<T>, multiply_nonzeros<T>, scale_rows<T>,
                                  transpose<T>, gather<T>,   add_cells<T>,         forward<T>,
                                  backward<T>,  adam<T>};

}  // namespace

extern const Kernels DUALFIT_TABLE;
const Kernels DUALFIT_TABLE = {
    DUALFIT_NAME, kReal<float>, kReal<double>, score,       gather_and_score, scatter, sparse_gram,
    add_sparse,   manhattan,    moments,       exponential, logistic,         widen};

}  // namespace dualfit::simd
