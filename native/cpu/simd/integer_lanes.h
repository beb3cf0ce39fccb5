// Vectors of integers, and the bits that comparing them gives.
#pragma once

#include "cpu/simd/vector.h"

namespace ndb::cpu::NDB_ISA {

// Count lanes of T. One lane is a plain number, so a loop's tail shares its formula.
template <class T, int Count>
using Lanes = std::conditional_t<Count == 1, T, typename VectorOf<T, Count>::Type>;

template <int Count, class T>
NDB_LANE Lanes<T, Count> load_lanes(const T* from) {
  Lanes<T, Count> value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class V>
NDB_LANE void store_lanes(void* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <class V>
NDB_LANE V lesser(V a, V b) {
  return a < b ? a : b;
}

template <class V>
NDB_LANE V greater(V a, V b) {
  return a < b ? b : a;
}

// 0, 1, 2 and so on.
template <class T, int Count>
NDB_LANE Lanes<T, Count> lane_numbers() {
  return []<int... Lane>(std::integer_sequence<int, Lane...>) __attribute__((always_inline)) {
    return Lanes<T, Count>{Lane...};
  }(std::make_integer_sequence<int, Count>{});
}

// Converts each lane. It doubles or halves the width at each step, since GCC 12 takes any longer
// step one lane at a time.
template <class To, int Count, class From>
NDB_LANE Lanes<To, Count> resized(Lanes<From, Count> value) {
  if constexpr (Count == 1) {
    return static_cast<To>(value);
  } else if constexpr (sizeof(To) > 2 * sizeof(From) || sizeof(From) > 2 * sizeof(To)) {
    using Between = std::conditional_t<sizeof(To) == 8 || sizeof(From) == 8, int32_t, int16_t>;
    return resized<To, Count, Between>(resized<Between, Count, From>(value));
  } else {
    return __builtin_convertvector(value, Lanes<To, Count>);
  }
}

// Calls body<Count>(at) for each whole vector, and body<1>(at) for each element after them.
template <int Count, class Body>
NDB_LANE void for_each_group(int64_t begin, int64_t end, const Body& body) {
  for (; begin + Count <= end; begin += Count) body.template operator()<Count>(begin);
  for (; begin < end; ++begin) body.template operator()<1>(begin);
}

// One bit for each byte of a comparison's result.
template <class Mask>
NDB_LANE uint64_t byte_bits(Mask mask) {
  // NOLINTBEGIN(portability-simd-intrinsics)
#ifdef __AVX512F__
  return _mm512_movepi8_mask(__m512i(mask));
#elif defined(__AVX2__)
  return static_cast<uint32_t>(_mm256_movemask_epi8(__m256i(mask)));
#elif defined(__x86_64__)
  return _mm_movemask_epi8(__m128i(mask));
#else
  const uint8x16_t bits = uint8x16_t(mask) & uint8x16_t(vdupq_n_u64(0x8040201008040201));
  return vaddv_u8(vget_low_u8(bits)) | uint64_t{vaddv_u8(vget_high_u8(bits))} << 8;
#endif
  // NOLINTEND(portability-simd-intrinsics)
}

// For each set of eight bits: the numbers of those that are set, and then of the others.
struct BitOrders {
  uint8_t of[256][8] = {};

  constexpr BitOrders() {
    for (int bits = 0; bits < 256; ++bits) {
      int set = 0;
      int clear = __builtin_popcount(bits);
      for (uint8_t bit = 0; bit < 8; ++bit)
        of[bits][(bits >> bit & 1) != 0 ? set++ : clear++] = bit;
    }
  }
};
alignas(64) inline constexpr BitOrders kBitOrders;

}  // namespace ndb::cpu::NDB_ISA
