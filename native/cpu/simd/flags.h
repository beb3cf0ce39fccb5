// Between a comparison's mask, as wide as its lanes, and bools in memory, one byte each.
#pragma once

#include <cstddef>

#include "cpu/simd/vector.h"

namespace ndb::cpu::NDB_ISA {

template <class T>
using Flags = typename VectorOf<int8_t, kLanes<T>>::Type;

// NOLINTBEGIN(portability-simd-intrinsics)
#ifdef __x86_64__
template <class T>
NDB_LANE __m128i in_register(Flags<T> flags) {
  if constexpr (sizeof flags == 16) {
    return __m128i(flags);
  } else {
    int64_t word = 0;
    __builtin_memcpy(&word, &flags, sizeof flags);
    return _mm_cvtsi64_si128(word);
  }
}

template <class T>
NDB_LANE Flags<T> first_flags(auto bytes) {
  Flags<T> flags;
  __builtin_memcpy(&flags, &bytes, sizeof flags);
  return flags;
}
#endif

// These two touch no more than `count` bytes.
template <class T>
NDB_LANE Flags<T> load_flags(const std::byte* from, int64_t count) {
  Flags<T> flags{};
  if (count >= kLanes<T>) {
    __builtin_memcpy(&flags, from, sizeof flags);
    return flags;
  }
#if defined(__AVX512F__) && !defined(NDB_ADDRESS_SANITIZER)
  return first_flags<T>(_mm_maskz_loadu_epi8((1U << count) - 1, from));
#else
  for (int lane = 0; lane < count; ++lane) flags[lane] = static_cast<int8_t>(from[lane]);
  return flags;
#endif
}

template <class T>
NDB_LANE void store_flags(std::byte* to, int64_t count, Flags<T> flags) {
  if (count >= kLanes<T>) {
    __builtin_memcpy(to, &flags, sizeof flags);
    return;
  }
#if defined(__AVX512F__) && !defined(NDB_ADDRESS_SANITIZER)
  _mm_mask_storeu_epi8(to, (1U << count) - 1, in_register<T>(flags));
#else
  for (int lane = 0; lane < count; ++lane) to[lane] = static_cast<std::byte>(flags[lane]);
#endif
}

// GCC 12 would widen one lane at a time.
template <class T>
NDB_LANE lanes::Mask<Vector<T>> flags_to_mask(Flags<T> flags) {
  using Mask = lanes::Mask<Vector<T>>;
#ifdef __AVX512F__
  const __m128i bytes = in_register<T>(flags);
  return Mask(sizeof(T) == 4 ? _mm512_maskz_cvtepi8_epi32(-1, bytes)
                             : _mm512_maskz_cvtepi8_epi64(-1, bytes)) != 0;
#elif defined(__AVX2__)
  const __m128i bytes = in_register<T>(flags);
  return Mask(sizeof(T) == 4 ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepi8_epi64(bytes)) != 0;
#else
  return __builtin_convertvector(flags, Mask) != 0;
#endif
}

template <class T>
NDB_LANE Flags<T> flags_of(lanes::Mask<Vector<T>> mask) {
#if defined(__x86_64__) && !defined(__AVX512F__)
  // These sets cannot narrow lanes, so take one bit of each and spread the bits over bytes.
#ifdef __AVX2__
  const uint64_t set =
      sizeof(T) == 4 ? _mm256_movemask_ps(__m256(mask)) : _mm256_movemask_pd(__m256d(mask));
#else
  const uint64_t set =
      sizeof(T) == 4 ? _mm_movemask_ps(__m128(mask)) : _mm_movemask_pd(__m128d(mask));
#endif
  constexpr uint64_t kEveryByte = 0x0101010101010101;
  const uint64_t own_bits = set * kEveryByte & 0x8040201008040201;
  return first_flags<T>((own_bits + 0x7F * kEveryByte) >> 7 & kEveryByte);
#else
  return __builtin_convertvector(mask & 1, Flags<T>);
#endif
}

#if defined(__AVX2__) && !defined(__AVX512F__)
constexpr int kPackedFlags = 32;

// Narrows the masks of so many elements together. `mask_at` takes a vector's number.
template <class T>
NDB_LANE void pack_flags(const auto& mask_at, std::byte* to) {
  const auto words = [&](int at) __attribute__((always_inline)) {
    if constexpr (sizeof(T) == 4) {
      return __m256i(mask_at(at));
    } else {
      const __m256 halves =
          _mm256_shuffle_ps(__m256(mask_at(2 * at)), __m256(mask_at(2 * at + 1)), 0x88);
      return _mm256_permute4x64_epi64(__m256i(halves), 0xD8);
    }
  };
  const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(words(0), words(1)),
                                           _mm256_packs_epi32(words(2), words(3)));
  const __m256i flags = _mm256_permutevar8x32_epi32(_mm256_abs_epi8(bytes),
                                                    _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  __builtin_memcpy(to, &flags, sizeof flags);
}
#else
constexpr int kPackedFlags = 0;

template <class T>
void pack_flags(const auto& mask_at, std::byte* to);
#endif
// NOLINTEND(portability-simd-intrinsics)

template <class T>
NDB_LANE void mask_to_flags(lanes::Mask<Vector<T>> mask, std::byte* to, int64_t count = kLanes<T>) {
  store_flags<T>(to, count, flags_of<T>(mask));
}

}  // namespace ndb::cpu::NDB_ISA
