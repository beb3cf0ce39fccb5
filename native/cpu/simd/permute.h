// A shuffle whose pattern is known only at run time.
#pragma once

#include "cpu/simd/vector.h"

namespace ndb::cpu::NDB_ISA {

using Words = Vector<int32_t>;

// Each 32-bit word of the result is the word of `x` that `from` names.
// NOLINTBEGIN(portability-simd-intrinsics)
template <class V>
NDB_LANE V permute_words(V x, Words from) {
#ifdef __AVX512F__
  return V(_mm512_maskz_permutexvar_ps(-1, __m512i(from), Floats(x)));
#elif defined(__AVX2__)
  return V(_mm256_permutevar8x32_ps(Floats(x), __m256i(from)));
#elif defined(__aarch64__)
  return V(vqtbl1q_u8(uint8x16_t(x), uint8x16_t(from * 0x04040404 + 0x03020100)));
#else
  const auto words = Words(x);
  return V(Words{words[from[0]], words[from[1]], words[from[2]], words[from[3]]});
#endif
}

#ifdef __AVX512F__
// Likewise from the words of `x`, followed by those of `y`.
template <class V>
NDB_LANE V permute_words(V x, V y, Words from) {
  return V(_mm512_permutex2var_ps(Floats(x), __m512i(from), Floats(y)));
}
#endif
// NOLINTEND(portability-simd-intrinsics)

}  // namespace ndb::cpu::NDB_ISA
