// The vector lane types of the instruction set being compiled. Only this file names intrinsics.
#pragma once

#include <cstdint>
#include <utility>

#include "cpu/simd/pair.h"
#include "ops/lanes.h"

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace ndb::cpu::NDB_ISA {

#ifdef __AVX512F__
constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kVectorRegisters = 32;
#else
constexpr int kVectorRegisters = 16;
#endif

template <class T, int Count>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias
  typedef T Type __attribute__((vector_size(Count * sizeof(T))));
};

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);
template <class T>
using Vector = typename VectorOf<T, kLanes<T>>::Type;
using Floats = Vector<float>;
using Doubles = Vector<double>;

template <class T>
NDB_LANE Vector<T> load(const T* from) {
  Vector<T> value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
NDB_LANE void store(T* to, Vector<T> value) {
  __builtin_memcpy(to, &value, sizeof value);
}

// How many vectors a long formula should take at once. Fewer leave the processor waiting on
// latency; more spill registers.
constexpr int kBundleVectors = kVectorRegisters / 8;

// Count vectors, `step` elements apart, as one lane type.
template <int Count = kBundleVectors, class T>
NDB_LANE auto load_bundle(const T* from, int64_t step = kLanes<T>) {
  if constexpr (Count == 1) {
    return load(from);
  } else {
    return lanes::pair_of(load_bundle<Count / 2>(from, step),
                          load_bundle<Count / 2>(from + Count / 2 * step, step));
  }
}

template <class T, class Half>
NDB_LANE void store(T* to, lanes::Pair<Half> bundle) {
  store(to, bundle.first);
  store(to + sizeof(Half) / sizeof(T), bundle.second);
}

// NOLINTBEGIN(portability-simd-intrinsics)
namespace instruction {

#ifdef __AVX512F__
NDB_LANE Floats fused(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
NDB_LANE Doubles fused(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
NDB_LANE Floats sqrt(Floats x) { return _mm512_maskz_sqrt_ps(-1, x); }
NDB_LANE Doubles sqrt(Doubles x) { return _mm512_maskz_sqrt_pd(-1, x); }
NDB_LANE Floats floor(Floats x) { return _mm512_floor_ps(x); }
NDB_LANE Doubles floor(Doubles x) { return _mm512_floor_pd(x); }
NDB_LANE Floats round(Floats x) { return _mm512_maskz_roundscale_ps(-1, x, _MM_FROUND_NO_EXC); }
NDB_LANE Doubles round(Doubles x) { return _mm512_maskz_roundscale_pd(-1, x, _MM_FROUND_NO_EXC); }
NDB_LANE Floats at_most(Floats x, Floats limit) { return _mm512_maskz_min_ps(-1, limit, x); }
NDB_LANE Doubles at_most(Doubles x, Doubles limit) { return _mm512_maskz_min_pd(-1, limit, x); }
NDB_LANE Floats at_least(Floats x, Floats limit) { return _mm512_maskz_max_ps(-1, limit, x); }
NDB_LANE Doubles at_least(Doubles x, Doubles limit) { return _mm512_maskz_max_pd(-1, limit, x); }
NDB_LANE bool all_below(Floats x, Floats limit) { return _mm512_cmpnlt_ps_mask(x, limit) == 0; }
NDB_LANE bool all_below(Doubles x, Doubles limit) { return _mm512_cmpnlt_pd_mask(x, limit) == 0; }
NDB_LANE bool any(Vector<int32_t> mask) { return _mm512_movepi32_mask(__m512i(mask)) != 0; }
NDB_LANE void stream(float* to, Floats value) { _mm512_stream_ps(to, value); }
#elif defined(__AVX2__)
NDB_LANE Floats fused(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
NDB_LANE Doubles fused(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
NDB_LANE Floats sqrt(Floats x) { return _mm256_sqrt_ps(x); }
NDB_LANE Doubles sqrt(Doubles x) { return _mm256_sqrt_pd(x); }
NDB_LANE Floats floor(Floats x) { return _mm256_floor_ps(x); }
NDB_LANE Doubles floor(Doubles x) { return _mm256_floor_pd(x); }
NDB_LANE Floats round(Floats x) { return _mm256_round_ps(x, _MM_FROUND_NO_EXC); }
NDB_LANE Doubles round(Doubles x) { return _mm256_round_pd(x, _MM_FROUND_NO_EXC); }
NDB_LANE Floats at_most(Floats x, Floats limit) { return _mm256_min_ps(limit, x); }
NDB_LANE Doubles at_most(Doubles x, Doubles limit) { return _mm256_min_pd(limit, x); }
NDB_LANE Floats at_least(Floats x, Floats limit) { return _mm256_max_ps(limit, x); }
NDB_LANE Doubles at_least(Doubles x, Doubles limit) { return _mm256_max_pd(limit, x); }
NDB_LANE bool any(Vector<int32_t> mask) { return _mm256_movemask_ps(Floats(mask)) != 0; }
NDB_LANE void stream(float* to, Floats value) { _mm256_stream_ps(to, value); }
#elif defined(__aarch64__)
NDB_LANE Floats fused(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
NDB_LANE Doubles fused(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
NDB_LANE Floats sqrt(Floats x) { return vsqrtq_f32(x); }
NDB_LANE Doubles sqrt(Doubles x) { return vsqrtq_f64(x); }
NDB_LANE Floats floor(Floats x) { return vrndmq_f32(x); }
NDB_LANE Doubles floor(Doubles x) { return vrndmq_f64(x); }
NDB_LANE Floats round(Floats x) { return vrndnq_f32(x); }
NDB_LANE Doubles round(Doubles x) { return vrndnq_f64(x); }
template <class V>
NDB_LANE V at_most(V x, V limit) {
  return limit < x ? limit : x;
}
template <class V>
NDB_LANE V at_least(V x, V limit) {
  return limit > x ? limit : x;
}
NDB_LANE bool any(Vector<int32_t> mask) { return vmaxvq_u32(uint32x4_t(mask)) != 0; }
NDB_LANE void stream(float* to, Floats value) { store(to, value); }
#elif defined(__x86_64__)
template <class V>
NDB_LANE V fused(V a, V b, V c) {
  return a * b + c;
}
NDB_LANE Floats sqrt(Floats x) { return _mm_sqrt_ps(x); }
NDB_LANE Doubles sqrt(Doubles x) { return _mm_sqrt_pd(x); }
// SSE2 cannot round, but adding the first power of two that has no fraction bits does.
template <class V>
NDB_LANE V round(V x) {
  const V whole = lanes::splat<V>(lanes::kIsDouble<V> ? 0x1p52 : 0x1p23);
  const V size = lanes::abs(x);
  return size < whole ? lanes::copysign((size + whole) - whole, x) : x;
}
template <class V>
NDB_LANE V floor(V x) {
  const V nearest = round(x);
  return nearest > x ? nearest - 1 : nearest;
}
NDB_LANE Floats at_most(Floats x, Floats limit) { return _mm_min_ps(limit, x); }
NDB_LANE Doubles at_most(Doubles x, Doubles limit) { return _mm_min_pd(limit, x); }
NDB_LANE Floats at_least(Floats x, Floats limit) { return _mm_max_ps(limit, x); }
NDB_LANE Doubles at_least(Doubles x, Doubles limit) { return _mm_max_pd(limit, x); }
NDB_LANE bool any(Vector<int32_t> mask) { return _mm_movemask_ps(Floats(mask)) != 0; }
NDB_LANE void stream(float* to, Floats value) { _mm_stream_ps(to, value); }
#else
#error "ndbridge supports x86-64 and AArch64"
#endif

#ifndef __AVX512F__
template <class V>
NDB_LANE bool all_below(V x, V limit) {
  return !any(~lanes::bit_cast<Vector<int32_t>>(x < limit));
}
#endif

// Orders streamed stores before whatever tells another thread that they are done.
NDB_LANE void finish_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

}  // namespace instruction
// NOLINTEND(portability-simd-intrinsics)

template <class T>
struct VectorTraits {
  using V = Vector<T>;
  using Element = T;
  using Bits = Vector<lanes::Bits<T>>;
  using UnsignedBits = Vector<lanes::UnsignedBits<T>>;

  NDB_LANE static V select(lanes::Mask<V> mask, V a, V b) { return mask ? a : b; }
  NDB_LANE static V fused(V a, V b, V c) { return instruction::fused(a, b, c); }
  NDB_LANE static V sqrt(V x) { return instruction::sqrt(x); }
  NDB_LANE static V floor(V x) { return instruction::floor(x); }
  NDB_LANE static V round(V x) { return instruction::round(x); }
  NDB_LANE static V at_most(V x, V limit) { return instruction::at_most(x, limit); }
  NDB_LANE static V at_least(V x, V limit) { return instruction::at_least(x, limit); }
  NDB_LANE static bool all_below(V x, V limit) { return instruction::all_below(x, limit); }
  NDB_LANE static bool any(lanes::Mask<V> mask) {
    return instruction::any(lanes::bit_cast<Vector<int32_t>>(mask));
  }

  template <class F, class... Rest>
  NDB_LANE static V each_lane(V x, Rest... rest) {
    V result{};
#pragma GCC unroll 1
    for (int lane = 0; lane < kLanes<T>; ++lane) result[lane] = F::apply(x[lane], rest[lane]...);
    return result;
  }

  NDB_LANE static lanes::Pair<Doubles> widen(V x) {
    return {widen<0>(x, HalfOfLanes{}), widen<kLanes<double>>(x, HalfOfLanes{})};
  }
  NDB_LANE static V narrow(lanes::Pair<Doubles> x) {
    return narrow(x.first, x.second, HalfOfLanes{});
  }

 private:
  using HalfOfLanes = std::make_integer_sequence<int, kLanes<double>>;

  template <int First, int... Lane>
  NDB_LANE static Doubles widen(V x, std::integer_sequence<int, Lane...> /*half*/) {
    using Wide = typename VectorOf<double, kLanes<T>>::Type;
    const Wide wide = __builtin_convertvector(x, Wide);
    return __builtin_shufflevector(wide, wide, (First + Lane)...);
  }

  template <int... Lane>
  NDB_LANE static V narrow(Doubles low, Doubles high,
                           std::integer_sequence<int, Lane...> /*half*/) {
    return __builtin_convertvector(
        __builtin_shufflevector(low, high, Lane..., (kLanes<double> + Lane)...), V);
  }
};

}  // namespace ndb::cpu::NDB_ISA

template <>
struct ndb::lanes::Traits<ndb::cpu::NDB_ISA::Floats> : ndb::cpu::NDB_ISA::VectorTraits<float> {};
template <>
struct ndb::lanes::Traits<ndb::cpu::NDB_ISA::Doubles> : ndb::cpu::NDB_ISA::VectorTraits<double> {};
