// What a vector quicksort needs from the instruction set.
#pragma once

#include <limits>

#include "cpu/simd/integer_lanes.h"

namespace ndb::cpu::NDB_ISA {

// Narrower sets sort plain numbers, still without branches. SSE2 has no shuffle by a table.
template <class Key>
constexpr int kKeyLanes = kVectorBytes >= 32 ? kLanes<Key> : 1;
template <class Key>
using Keys = Lanes<Key, kKeyLanes<Key>>;

template <class Key>
constexpr Key kLeastKey = std::numeric_limits<Key>::min();
template <class Key>
constexpr Key kGreatestKey = std::numeric_limits<Key>::max();

// NOLINTBEGIN(portability-simd-intrinsics)

// The lanes below `count`, which may be any small number, and `filler` in the others. As in
// partial.h, AddressSanitizer gets accesses that it can see.
template <int Count, class Key>
NDB_LANE Lanes<Key, Count> load_keys(const Key* from, int64_t count, Key filler) {
  if constexpr (Count == 1) {
    return count > 0 ? *from : filler;
  } else {
    using V = Lanes<Key, Count>;
    V keys = V{} + filler;
#if defined(__AVX512F__) && !defined(NDB_ADDRESS_SANITIZER)
    const auto numbers = __m512i(lane_numbers<Key, Count>());
    const auto limit = __m512i(V{} + static_cast<Key>(count));
    return V(sizeof(Key) == 4 ? _mm512_mask_loadu_epi32(
                                    __m512i(keys), _mm512_cmplt_epi32_mask(numbers, limit), from)
                              : _mm512_mask_loadu_epi64(
                                    __m512i(keys), _mm512_cmplt_epi64_mask(numbers, limit), from));
#elif defined(__AVX2__) && !defined(NDB_ADDRESS_SANITIZER)
    const auto inside = lane_numbers<Key, Count>() < static_cast<Key>(count);
    return inside ? V(_mm256_maskload_epi32(reinterpret_cast<const int*>(from), __m256i(inside)))
                  : keys;
#else
    for (int lane = 0; lane < Count && lane < count; ++lane) keys[lane] = from[lane];
    return keys;
#endif
  }
}

template <int Count, class Key>
NDB_LANE void store_keys(Key* to, int64_t count, Lanes<Key, Count> keys) {
  if constexpr (Count == 1) {
    if (count > 0) *to = keys;
  } else {
#if defined(__AVX512F__) && !defined(NDB_ADDRESS_SANITIZER)
    const auto numbers = __m512i(lane_numbers<Key, Count>());
    const auto limit = __m512i(Lanes<Key, Count>{} + static_cast<Key>(count));
    sizeof(Key) == 4
        ? _mm512_mask_storeu_epi32(to, _mm512_cmplt_epi32_mask(numbers, limit), __m512i(keys))
        : _mm512_mask_storeu_epi64(to, _mm512_cmplt_epi64_mask(numbers, limit), __m512i(keys));
#elif defined(__AVX2__) && !defined(NDB_ADDRESS_SANITIZER)
    const auto inside = lane_numbers<Key, Count>() < static_cast<Key>(count);
    _mm256_maskstore_epi32(reinterpret_cast<int*>(to), __m256i(inside), __m256i(keys));
#else
    for (int lane = 0; lane < Count && lane < count; ++lane) to[lane] = keys[lane];
#endif
  }
}

// Moves the keys below the pivot to the first lanes, in their order, and gives their number.
template <class Key>
NDB_LANE int64_t move_lesser_first(Keys<Key>& keys, Keys<Key> pivot) {
#ifdef __AVX512F__
  const auto given = __m512i(keys);
  if constexpr (sizeof(Key) == 4) {
    const __mmask16 below = _mm512_cmplt_epi32_mask(given, __m512i(pivot));
    const __m512i others = _mm512_maskz_permutexvar_epi32(
        -1, __m512i(15 - lane_numbers<Key, 16>()),
        _mm512_mask_compress_epi32(given, _knot_mask16(below), given));
    keys = Keys<Key>(_mm512_mask_compress_epi32(others, below, given));
    return __builtin_popcountll(below);
  } else {
    const uint64_t below = _mm512_cmplt_epi64_mask(given, __m512i(pivot));
    const __m512i order = _mm512_maskz_cvtepu8_epi64(-1, _mm_loadu_si64(kBitOrders.of[below]));
    keys = Keys<Key>(_mm512_maskz_permutexvar_epi64(-1, order, given));
    return __builtin_popcountll(below);
  }
#elif defined(__AVX2__)
  // A wide key moves as two halves.
  const auto below = static_cast<uint32_t>(_mm256_movemask_ps(__m256(keys < pivot)));
  const __m256i order = _mm256_cvtepu8_epi32(_mm_loadu_si64(kBitOrders.of[below]));
  keys = Keys<Key>(_mm256_permutevar8x32_epi32(__m256i(keys), order));
  return __builtin_popcountll(below) / (sizeof(Key) / 4);
#else
  return keys < pivot ? 1 : 0;
#endif
}

// NOLINTEND(portability-simd-intrinsics)

}  // namespace ndb::cpu::NDB_ISA
