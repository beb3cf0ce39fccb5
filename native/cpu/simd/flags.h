// Between a comparison's mask, as wide as its lanes, and bools in memory, one byte each.
#pragma once

#include <cstddef>

#include "cpu/simd/vector.h"

namespace ndb::cpu::NDB_ISA {

template <class T>
using Flags = typename VectorOf<int8_t, kLanes<T>>::Type;

template <class T>
NDB_LANE lanes::Mask<Vector<T>> flags_to_mask(const std::byte* from) {
  Flags<T> flags;
  __builtin_memcpy(&flags, from, sizeof flags);
  return __builtin_convertvector(flags, lanes::Mask<Vector<T>>) != 0;
}

template <class T>
NDB_LANE void mask_to_flags(lanes::Mask<Vector<T>> mask, std::byte* to) {
#if defined(__x86_64__) && !defined(__AVX512F__)
  // These sets cannot narrow lanes, so take one bit of each and spread the bits over bytes.
  // NOLINTBEGIN(portability-simd-intrinsics)
#ifdef __AVX2__
  const uint64_t set =
      sizeof(T) == 4 ? _mm256_movemask_ps(__m256(mask)) : _mm256_movemask_pd(__m256d(mask));
#else
  const uint64_t set =
      sizeof(T) == 4 ? _mm_movemask_ps(__m128(mask)) : _mm_movemask_pd(__m128d(mask));
#endif
  // NOLINTEND(portability-simd-intrinsics)
  constexpr uint64_t kEveryByte = 0x0101010101010101;
  const uint64_t own_bits = set * kEveryByte & 0x8040201008040201;
  const uint64_t flags = (own_bits + 0x7F * kEveryByte) >> 7 & kEveryByte;
#else
  const Flags<T> flags = __builtin_convertvector(mask & 1, Flags<T>);
#endif
  __builtin_memcpy(to, &flags, kLanes<T>);
}

}  // namespace ndb::cpu::NDB_ISA
