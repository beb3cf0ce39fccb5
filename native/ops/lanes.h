// The vocabulary of formulas. A lane type V is a plain number or a CPU vector of floats, and
// everything here means the same for both, so one formula serves vectors and GPU threads.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

// Always inlined: an out-of-line copy built for one instruction set could be linked into another.
#ifdef __CUDACC__
#define NDB_LANE __host__ __device__ __forceinline__
#else
#define NDB_LANE __attribute__((always_inline)) inline
#endif

namespace ndb::lanes {

// A file that defines NDB_WITHOUT_FMA gets the same bits on every processor, with or without it.
#if !defined(NDB_WITHOUT_FMA) && \
    (defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__CUDA_ARCH__))
constexpr bool kHasFma = true;
#else
constexpr bool kHasFma = false;
#endif

// What a lane type provides. This is the one-lane form; cpu/simd/vector.h has the vector forms.
template <class V>
struct Traits {
  using Element = V;
  using Bits = std::conditional_t<sizeof(V) == 8, int64_t, int32_t>;
  using UnsignedBits = std::make_unsigned_t<Bits>;
  static constexpr bool kSingle = sizeof(V) == 4;

  NDB_LANE static V select(bool mask, V a, V b) { return mask ? a : b; }
  NDB_LANE static V fused(V a, V b, V c) { return kSingle ? ::fmaf(a, b, c) : ::fma(a, b, c); }
  NDB_LANE static V sqrt(V x) { return kSingle ? ::sqrtf(x) : ::sqrt(double{x}); }
  NDB_LANE static V floor(V x) { return kSingle ? ::floorf(x) : ::floor(double{x}); }
  NDB_LANE static V round(V x) { return kSingle ? ::rintf(x) : ::rint(double{x}); }
  NDB_LANE static V at_most(V x, V limit) { return limit < x ? limit : x; }
  NDB_LANE static V at_least(V x, V limit) { return limit > x ? limit : x; }
  NDB_LANE static bool any(bool mask) { return mask; }
  NDB_LANE static bool all_below(V x, V limit) { return x < limit; }

  template <class F, class... Rest>
  NDB_LANE static V each_lane(V x, Rest... rest) {
    return F::apply(x, rest...);
  }

  NDB_LANE static double widen(V x) { return x; }
  NDB_LANE static V narrow(double x) { return static_cast<V>(x); }
};

template <class V>
using Element = typename Traits<V>::Element;
// Integer lanes as wide as V's.
template <class V>
using Bits = typename Traits<V>::Bits;
template <class V>
using UnsignedBits = typename Traits<V>::UnsignedBits;
// What comparing two V gives. Combine masks with &, | and !.
template <class V>
using Mask = decltype(V{} < V{});

template <class V>
constexpr bool kIsFloat = std::is_floating_point_v<Element<V>>;
template <class V>
constexpr bool kIsDouble = std::is_same_v<Element<V>, double>;
template <class V>
constexpr bool kIsBool = std::is_same_v<V, bool>;

template <class To, class From>
NDB_LANE To bit_cast(From from) {
  return __builtin_bit_cast(To, from);
}

// The same value in every lane.
template <class V, class Number>
NDB_LANE V splat(Number value) {
  return static_cast<Element<V>>(value) - V{};
}

template <class V>
NDB_LANE V select(Mask<V> mask, V if_true, V if_false) {
  return Traits<V>::select(mask, if_true, if_false);
}

// Whether any lane of a mask is set. It may skip work, but must not change another lane's result.
template <class V>
NDB_LANE bool any(Mask<V> mask) {
  return Traits<V>::any(mask);
}

// Whether x < limit in every lane. The same rule holds as for `any`, which takes longer.
template <class V>
NDB_LANE bool all_below(V x, V limit) {
  return Traits<V>::all_below(x, limit);
}

// The smaller of two floats. It is x if they are equal or either is NaN.
template <class V>
NDB_LANE V at_most(V x, V limit) {
  return Traits<V>::at_most(x, limit);
}

// The larger of two floats. It is x if they are equal or either is NaN.
template <class V>
NDB_LANE V at_least(V x, V limit) {
  return Traits<V>::at_least(x, limit);
}

// a * b + c, rounded once wherever the processor can.
template <class V>
NDB_LANE V fma(V a, V b, V c) {
  if constexpr (kHasFma && kIsFloat<V>) {
    return Traits<V>::fused(a, b, c);
  } else {
    return a * b + c;
  }
}

template <class V>
NDB_LANE V sqrt(V x) {
  return Traits<V>::sqrt(x);
}

template <class V>
NDB_LANE V floor(V x) {
  return Traits<V>::floor(x);
}

// To the nearest integer, ties to even.
template <class V>
NDB_LANE V round(V x) {
  return Traits<V>::round(x);
}

template <class V>
NDB_LANE Bits<V> bits(V x) {
  return bit_cast<Bits<V>>(x);
}

template <class V>
NDB_LANE V abs(V x) {
  return bit_cast<V>(bits(x) & ~bits(splat<V>(-0.0)));
}

template <class V>
NDB_LANE V copysign(V magnitude, V sign) {
  return bit_cast<V>(bits(abs(magnitude)) | (bits(sign) & bits(splat<V>(-0.0))));
}

// x, negated where the sign bit of `sign` is set.
template <class V>
NDB_LANE V flip_sign(V x, V sign) {
  return bit_cast<V>(bits(x) ^ (bits(sign) & bits(splat<V>(-0.0))));
}

template <class V>
NDB_LANE Mask<V> is_nan(V x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <class V>
NDB_LANE V infinity() {
  return splat<V>(HUGE_VAL);
}

template <class V>
NDB_LANE V not_a_number() {
  return splat<V>(NAN);
}

// F::apply on one lane at a time, for rare paths that have no vector form.
template <class F, class V, class... Rest>
NDB_LANE V each_lane(V x, Rest... rest) {
  return Traits<V>::template each_lane<F>(x, rest...);
}

// F::apply on float32 lanes widened to float64, rounded back once.
template <class F, class V, class... Rest>
NDB_LANE V in_double(V x, Rest... rest) {
  return Traits<V>::narrow(F::apply(Traits<V>::widen(x), Traits<V>::widen(rest)...));
}

}  // namespace ndb::lanes
