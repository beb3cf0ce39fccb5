// Scaling by powers of two, which is exact, and keeps a matrix's arithmetic in range.
#pragma once

#include <limits>

#include "cpu/linalg/matrix.h"

namespace ndb::cpu::linalg {

template <class T>
constexpr int kLargestExponent = std::numeric_limits<RealOf<T>>::max_exponent;

// Sizes from 2^-kSafeExponent to 2^kSafeExponent can be squared and summed without a check.
template <class T>
constexpr int kSafeExponent = kLargestExponent<T> / 4;

// Below this, elimination loses more to underflow than to rounding.
template <class R>
constexpr R kTiny = std::numeric_limits<R>::min() / std::numeric_limits<R>::epsilon();

// What takes a matrix from either end of the range to where it can be eliminated. Its root is
// exact.
template <class R>
constexpr R kLift = 1 / (std::numeric_limits<R>::epsilon() * std::numeric_limits<R>::epsilon());

// The power of two that makes this size safe to square. It is small enough to be a number itself.
template <class R>
R safe_scale(R size) {
  if (size == 0 || !std::isfinite(size)) return 1;
  const int exponent = std::ilogb(size);
  if (exponent > kSafeExponent<R>) return std::ldexp(R{1}, kSafeExponent<R> - exponent);
  if (exponent >= -kSafeExponent<R>) return 1;
  return std::ldexp(R{1}, std::min(-exponent, kLargestExponent<R> - 2));
}

// The largest size of a real or an imaginary part. A NaN counts as infinite.
template <class T>
RealOf<T> largest_part(T x) {
  constexpr auto kInfinite = std::numeric_limits<RealOf<T>>::infinity();
  return std::max(std::min(kInfinite, std::abs(real_part(x))),
                  std::min(kInfinite, std::abs(imaginary_part(x))));
}

template <class T>
RealOf<T> largest_part_in(const Matrix<T>& given);

// By a real factor, so that an infinite part leaves the other alone.
template <class T>
void rescale(const Matrix<T>& given, RealOf<T> factor);

// Multiplies by 2^exponent, which need not itself be in range.
template <class T>
void scale_exactly(const Matrix<T>& a, int exponent) {
  rescale(a, std::ldexp(RealOf<T>{1}, exponent / 2));
  rescale(a, std::ldexp(RealOf<T>{1}, exponent - exponent / 2));
}

}  // namespace ndb::cpu::linalg
