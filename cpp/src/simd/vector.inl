// Vectors of DUALFIT_VECTOR_BYTES bytes, in GCC and Clang vector extensions, and their functions.

constexpr int kBytes = DUALFIT_VECTOR_BYTES;

template <class T>
struct Lanes;
template <>
struct Lanes<float> {
  typedef float Real __attribute__((vector_size(kBytes)));
  typedef std::uint32_t Bits __attribute__((vector_size(kBytes)));
};
template <>
struct Lanes<double> {
  typedef double Real __attribute__((vector_size(kBytes)));
  typedef std::uint64_t Bits __attribute__((vector_size(kBytes)));
};

template <class T>
struct Lanes<const T> : Lanes<T> {};

template <class T>
using Vec = typename Lanes<T>::Real;
template <class T>
using Bits = typename Lanes<T>::Bits;
template <class T>
constexpr int kLanes = kBytes / static_cast<int>(sizeof(T));
/// The vectors in one row of a panel.
template <class T>
constexpr int kAcross = kPanel / kLanes<T>;

#define DUALFIT_INLINE inline __attribute__((always_inline))
#define DUALFIT_APART __attribute__((noinline))  // a loop that wants all the registers
#define DUALFIT_UNROLL _Pragma("GCC unroll 16")

template <class T>
DUALFIT_INLINE Vec<T> load(const T* from) {
  Vec<T> v;
  __builtin_memcpy(&v, from, kBytes);
  return v;
}

template <class T>
DUALFIT_INLINE void store(T* to, Vec<T> v) {
  typedef T Loose __attribute__((vector_size(kBytes), aligned(sizeof(T))));
  *reinterpret_cast<Loose*>(to) = v;
}

template <class T>
DUALFIT_INLINE Vec<T> splat(T x) {
  return x - Vec<T>{};
}

template <class V>
DUALFIT_INLINE V larger(V a, V b) {
  return a > b ? a : b;
}

template <class V>
DUALFIT_INLINE V smaller(V a, V b) {
  return a < b ? a : b;
}

template <class T>
DUALFIT_INLINE Vec<T> magnitude(Vec<T> x) {
  return (Vec<T>)(((Bits<T>)x << 1) >> 1);
}

/// Lanes [First, First + Count) of v.
template <class T, int First, int Count, class V, int... I>
DUALFIT_INLINE auto lanes_of(V v) {
  if constexpr (sizeof...(I) < Count) {
    return lanes_of<T, First, Count, V, I..., First + sizeof...(I)>(v);
  } else {
#if defined(__clang__) || __GNUC__ >= 12
    return __builtin_shufflevector(v, v, I...);
#else
    typedef T Part __attribute__((vector_size(Count * sizeof(T))));
    return Part{v[I]...};
#endif
  }
}

/// Adds the lanes by halving, which takes a few shuffles in place of a chain of additions.
template <class T, class V>
DUALFIT_INLINE T total(V v) {
  constexpr int half = sizeof(V) / sizeof(T) / 2;
  if constexpr (half == 1) {
    return v[0] + v[1];
  } else {
    return total<T>(lanes_of<T, 0, half>(v) + lanes_of<T, half, half>(v));
  }
}

/// Lane i of the result is lane Pick::lane(i) of a followed by b.
template <class Pick, class V, int... I>
DUALFIT_INLINE V pick(V a, V b) {
  if constexpr (sizeof...(I) * sizeof(a[0]) < sizeof(V)) {
    return pick<Pick, V, I..., sizeof...(I)>(a, b);
  } else {
#ifdef __clang__
    return __builtin_shufflevector(a, b, Pick::lane(I)...);
#else
    return __builtin_shuffle(a, b, decltype(a < b){Pick::lane(I)...});
#endif
  }
}

/// In each pair of groups of Half lanes: a's lower group and b's, or the two upper groups.
template <int Lanes, int Half, bool Upper>
struct Groups {
  static constexpr int lane(int i) { return (i & ~Half) + Upper * Half + (i & Half ? Lanes : 0); }
};

/// Swaps the corners off the diagonal, in squares of two lanes, then of four, and so on.
template <class T, int Half = 1>
DUALFIT_INLINE void transpose_square(Vec<T>* rows) {
  constexpr int n = kLanes<T>;
  DUALFIT_UNROLL for (int r = 0; r < n; ++r) {
    if (r & Half) continue;
    const Vec<T> a = rows[r], b = rows[r + Half];
    rows[r] = pick<Groups<n, Half, false>>(a, b),
    rows[r + Half] = pick<Groups<n, Half, true>>(a, b);
  }
  if constexpr (2 * Half < n) transpose_square<T, 2 * Half>(rows);
}

/// Every other lane of a and then of b, within each group of four.
template <int Lanes, int From>
struct Pairs {
  static constexpr int lane(int i) { return i / 4 * 4 + i % 2 * 2 + From + i / 2 % 2 * Lanes; }
};

/// The totals of four vectors. For floats they share the shuffles, and few of those cross lanes.
template <class T>
DUALFIT_INLINE auto four_totals(Vec<T> a, Vec<T> b, Vec<T> c, Vec<T> d) {
  struct Four {
    T v[4];
    T operator[](int i) const { return v[i]; }
  };
  if constexpr (sizeof(T) == 8) {
    return Four{total<T>(a), total<T>(b), total<T>(c), total<T>(d)};
  } else {
    const auto pairs = [](Vec<T> x, Vec<T> y) {
      return pick<Pairs<kLanes<T>, 0>>(x, y) + pick<Pairs<kLanes<T>, 1>>(x, y);
    };
    const Vec<T> all = pairs(pairs(a, b), pairs(c, d));
    auto sum = lanes_of<T, 0, 4>(all);
    DUALFIT_UNROLL for (int i = 4; i < kLanes<T>; i += 4) sum +=
        decltype(sum){all[i], all[i + 1], all[i + 2], all[i + 3]};
    return sum;
  }
}

template <class V>
DUALFIT_INLINE Vec<double> widened(V v) {
  // GCC 12 would convert each half and join them.
#if defined(__AVX512F__) && DUALFIT_VECTOR_BYTES == 64
  if constexpr (sizeof v == 32) return _mm512_maskz_cvtps_pd(0xff, v);
#elif defined(__AVX2__) && DUALFIT_VECTOR_BYTES == 32
  if constexpr (sizeof v == 16) return _mm256_cvtps_pd(v);
#endif
  return __builtin_convertvector(v, Vec<double>);
}

/// Bit i says whether lane i is not zero.
template <class T>
DUALFIT_INLINE std::uint64_t nonzero_bits(Vec<T> v) {
#if defined(__AVX512F__) && DUALFIT_VECTOR_BYTES == 64
  if constexpr (sizeof(T) == 4) return _mm512_cmp_ps_mask(v, Vec<T>{}, _CMP_NEQ_UQ);
#elif defined(__AVX2__) && DUALFIT_VECTOR_BYTES == 32
  if constexpr (sizeof(T) == 4) return static_cast<unsigned>(_mm256_movemask_ps((__m256)(v != 0)));
#endif
  std::uint64_t bits = 0;
  DUALFIT_UNROLL for (int i = 0; i < kLanes<T>; ++i) bits |= std::uint64_t{v[i] != 0} << i;
  return bits;
}

/// exp(x) for x <= 700, to rounding; zero below -700.
DUALFIT_INLINE Vec<double> exp_of(Vec<double> x) {
  const auto vanishes = x < -700.0;
  x = vanishes ? Vec<double>{} : x;
  const Vec<double> shifted = x * 1.4426950408889634 + 6755399441055744.0;
  const Vec<double> n = shifted - 6755399441055744.0;
  const Vec<double> r = (x - n * 6.93147180369123816490e-01) - n * 1.90821492927058770002e-10;
  // Taylor's series to r^13, as an even and an odd chain that run side by side.
  const Vec<double> r2 = r * r;
  Vec<double> even = r2 * (1.0 / 479001600) + 1.0 / 3628800;
  Vec<double> odd = r2 * (1.0 / 6227020800) + 1.0 / 39916800;
  even = even * r2 + 1.0 / 40320, odd = odd * r2 + 1.0 / 362880;
  even = even * r2 + 1.0 / 720, odd = odd * r2 + 1.0 / 5040;
  even = even * r2 + 1.0 / 24, odd = odd * r2 + 1.0 / 120;
  even = even * r2 + 0.5, odd = odd * r2 + 1.0 / 6;
  const Vec<double> p = ((odd * r + even) * r2 + r) + 1.0;
  const auto scaled = (Vec<double>)((Bits<double>)p + ((Bits<double>)shifted << 52));
  return vanishes ? Vec<double>{} : scaled;
}

/// log(1 + x) for x in [0, 1], to rounding.
DUALFIT_INLINE Vec<double> log_one_plus(Vec<double> x) {
  // log(u) = 2 atanh((u - 1) / (u + 1)), with u halved past sqrt(2) to keep the series short.
  const auto halve = x > 0.41421356237309503;
  const Vec<double> z = (halve ? x - 1.0 : x) / (halve ? x + 3.0 : x + 2.0);
  const Vec<double> z2 = z * z, z4 = z2 * z2;
  Vec<double> even = z4 * (2.0 / 21) + 2.0 / 17, odd = z4 * (2.0 / 19) + 2.0 / 15;
  even = even * z4 + 2.0 / 13, odd = odd * z4 + 2.0 / 11;
  even = even * z4 + 2.0 / 9, odd = odd * z4 + 2.0 / 7;
  even = even * z4 + 2.0 / 5, odd = odd * z4 + 2.0 / 3;
  const Vec<double> series = (even * z4 + odd * z2 + 2.0) * z;
  return series + (halve ? splat(0.6931471805599453) : Vec<double>{});
}

/// To 2e-7. With exp(-x) = 2^(n + f) and 2^f as a ratio of quadratics, one division does for both.
DUALFIT_INLINE Vec<float> sigmoid(Vec<float> x) {
  // Beyond this the later products of slopes would be subnormal, which some processors crawl on.
  // Floats of one sign order as their bits do, and integer units are less busy.
  typedef std::int32_t Signed __attribute__((vector_size(kBytes)));
  x = (Vec<float>)smaller((Signed)x, (Signed)splat(40.0f));
  x = (Vec<float>)smaller((Bits<float>)x, (Bits<float>)splat(-40.0f));
  // Adding 1.5 * 2^23 rounds to an integer, and leaves that integer in the low bits.
  const Vec<float> shifted = x * -1.442695041f + 12582912.0f;
  const Vec<float> f = x * -1.442695041f + (12582912.0f - shifted);
  const Vec<float> even = f * f + 25.03910668f;
  const Vec<float> above = even + f * 8.67783884f, below = even - f * 8.67783884f;
  return below / (below + (Vec<float>)((Bits<float>)above + ((Bits<float>)shifted << 23)));
}

DUALFIT_INLINE Vec<double> sigmoid(Vec<double> x) {
  const Vec<double> e = exp_of(-magnitude<double>(x));
  return (x < 0.0 ? e : splat(1.0)) / (1.0 + e);
}

/// 1 / sqrt(x) to 0.2%, which is all that a step size needs, at a third of the cost.
template <class T>
DUALFIT_INLINE Vec<T> rough_inverse_root(Vec<T> x) {
  Vec<T> y;
  if constexpr (sizeof(T) == 4) {
    y = (Vec<T>)(0x5f3759dfU - ((Bits<T>)x >> 1));
  } else {
    y = (Vec<T>)(0x5fe6eb50c7b537a9ULL - ((Bits<T>)x >> 1));
  }
  return y * (T(1.5) - T(0.5) * x * y * y);
}
