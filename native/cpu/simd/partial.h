// Loads and stores of a vector's first lanes, which touch no memory past them.
#pragma once

#include "cpu/simd/vector.h"

namespace ndb::cpu::NDB_ISA {

#ifdef __AVX512F__
constexpr bool kMasksAreFree = true;
#else
constexpr bool kMasksAreFree = false;
#endif

// AddressSanitizer cannot see a masked access, and those are the ones at an array's end.
// NOLINTBEGIN(portability-simd-intrinsics)
#if defined(__AVX512F__) && !defined(NDB_ADDRESS_SANITIZER)
NDB_LANE Floats load_first(const float* from, int64_t count, Floats rest) {
  return _mm512_mask_loadu_ps(rest, (1U << count) - 1, from);
}
NDB_LANE Doubles load_first(const double* from, int64_t count, Doubles rest) {
  return _mm512_mask_loadu_pd(rest, (1U << count) - 1, from);
}
NDB_LANE void store_first(float* to, int64_t count, Floats value) {
  _mm512_mask_storeu_ps(to, (1U << count) - 1, value);
}
NDB_LANE void store_first(double* to, int64_t count, Doubles value) {
  _mm512_mask_storeu_pd(to, (1U << count) - 1, value);
}
#else
template <class T>
NDB_LANE Vector<T> load_first(const T* from, int64_t count, Vector<T> rest) {
#if defined(__AVX2__) && !defined(NDB_ADDRESS_SANITIZER)
  // This set has masked stores too, but some processors take very long over those.
  const auto wanted =
      Vector<int32_t>{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<int32_t>(count * sizeof(T) / 4);
  const Floats words = _mm256_maskload_ps(reinterpret_cast<const float*>(from), __m256i(wanted));
  return Vector<T>(wanted ? words : Floats(rest));
#else
#pragma GCC unroll 8
  for (int lane = 0; lane < kLanes<T>; ++lane) {
    if (lane < count) rest[lane] = from[lane];
  }
  return rest;
#endif
}
template <class T>
NDB_LANE void store_first(T* to, int64_t count, Vector<T> value) {
#pragma GCC unroll 8
  for (int lane = 0; lane < kLanes<T>; ++lane) {
    if (lane < count) to[lane] = value[lane];
  }
}
#endif
// NOLINTEND(portability-simd-intrinsics)

// `count` elements that lie `stride` apart, and then zeros.
template <class T>
NDB_LANE Vector<T> load_strided(const T* from, int64_t stride, int64_t count) {
  Vector<T> value{};
#pragma GCC unroll 16
  for (int lane = 0; lane < kLanes<T>; ++lane) {
    if (lane >= count) break;
    value[lane] = from[lane * stride];
  }
  return value;
}

// How a loop body reaches memory at one position: all lanes, or only those before the end.
template <class T>
struct WholeVector {
  int64_t at;
  NDB_LANE Vector<T> load(const T* row) const { return NDB_ISA::load(row + at); }
  NDB_LANE void store(T* row, Vector<T> value) const { NDB_ISA::store(row + at, value); }
};

template <class T>
struct LastVector {
  int64_t at;
  int64_t count;
  NDB_LANE Vector<T> load(const T* row) const { return load_first(row + at, count, Vector<T>{}); }
  NDB_LANE void store(T* row, Vector<T> value) const { store_first(row + at, count, value); }
};

// Calls body(position) across `length` elements, so that the end shares the loop's formula.
template <class T, class Body>
NDB_LANE void for_each_vector(int64_t length, const Body& body) {
  int64_t at = 0;
  for (; at + kLanes<T> <= length; at += kLanes<T>) body(WholeVector<T>{at});
  if (at < length) body(LastVector<T>{at, length - at});
}

}  // namespace ndb::cpu::NDB_ISA
