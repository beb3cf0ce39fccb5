// The kernels of cpu/reflection_kernels.h on column-major matrices, and scaling by powers of two.
#pragma once

#include <limits>

#include "cpu/kernels.h"
#include "cpu/linalg/matrix.h"
#include "cpu/reflection_kernels.h"

namespace ndb::cpu::linalg {

inline const ReflectionKernels& reflection_kernels() { return *kernels().floats[0].reflections; }

template <class T>
const ColumnKernels<T>& column_kernels() {
  return std::get<ColumnKernels<T>>(reflection_kernels().columns);
}

template <class T>
Columns<T> columns_of(const Matrix<T>& a) {
  return {a.data, a.rows, a.columns, a.column_stride};
}

// The part from one element on.
template <class T>
Matrix<T> corner(const Matrix<T>& a, int64_t row, int64_t column) {
  return a.block(row, column, a.rows - row, a.columns - column);
}

// Sizes from 2^-kSafeExponent to 2^kSafeExponent can be squared and summed without a check.
template <class T>
constexpr int kSafeExponent = std::numeric_limits<RealOf<T>>::max_exponent / 4;

// The power of two that brings this size into that range. It is small enough to be a number itself.
template <class R>
R safe_scale(R size) {
  if (size == 0 || !std::isfinite(size)) return 1;
  const int exponent = std::ilogb(size);
  if (exponent > kSafeExponent<R>) return std::ldexp(R{1}, kSafeExponent<R> - exponent);
  if (exponent >= -kSafeExponent<R>) return 1;
  return std::ldexp(R{1}, std::min(-exponent, std::numeric_limits<R>::max_exponent - 2));
}

// Of two sizes. It is NaN if either is.
template <class R>
R larger(R a, R b) {
  return a > b || std::isnan(a) ? a : b;
}

// By a real factor, so that an infinite part leaves the other alone.
template <class T>
void rescale(const Matrix<T>& a, RealOf<T> factor) {
  using R = RealOf<T>;
  if (factor == 1) return;
  for (int64_t column = 0; column < a.columns; ++column) {
    column_kernels<R>().scale(reinterpret_cast<R*>(&a(0, column)), a.rows * (kIsComplex<T> ? 2 : 1),
                              factor);
  }
}

}  // namespace ndb::cpu::linalg
