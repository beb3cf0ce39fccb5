// A complex number whose bits repeat. std::complex calls the system's libraries.
#pragma once

#include <cmath>

#include "core/dtype.h"

namespace ndb {

template <class T>
struct Complex {
  // NOLINTNEXTLINE(google-explicit-constructor): every real number is a complex one
  constexpr Complex(T real = T{}, T imaginary = T{}) : re(real), im(imaginary) {}

  friend constexpr bool operator==(Complex, Complex) = default;
  friend constexpr Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend constexpr Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend constexpr Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend constexpr Complex operator*(Complex a, T b) { return {a.re * b, a.im * b}; }
  friend constexpr Complex operator*(T a, Complex b) { return b * a; }
  friend constexpr Complex operator/(Complex a, T b) { return {a.re / b, a.im / b}; }
  friend constexpr Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  // Smith's method, which squares no part.
  friend Complex operator/(Complex a, Complex b) {
    if (std::abs(b.re) < std::abs(b.im)) {
      a = {a.im, -a.re};
      b = {b.im, -b.re};
    }
    const T ratio = b.im / b.re;
    return Complex{a.re + a.im * ratio, a.im - a.re * ratio} / (b.re + b.im * ratio);
  }
  constexpr Complex& operator+=(Complex other) { return *this = *this + other; }
  constexpr Complex& operator-=(Complex other) { return *this = *this - other; }

  T re, im;
};

// These let one algorithm serve real and complex numbers.

template <class T>
constexpr bool kIsComplex = false;
template <class T>
constexpr bool kIsComplex<Complex<T>> = true;

template <class T>
constexpr auto real_part(T x) {
  if constexpr (kIsComplex<T>) {
    return x.re;
  } else {
    return x;
  }
}

template <class T>
using RealOf = decltype(real_part(T{}));

template <class T>
constexpr RealOf<T> imaginary_part(T x) {
  if constexpr (kIsComplex<T>) {
    return x.im;
  } else {
    return 0;
  }
}

template <class T>
constexpr T conjugate(T x) {
  if constexpr (kIsComplex<T>) x.im = -x.im;
  return x;
}

// Cheaper than the modulus, and within a factor of √2 of it.
template <class T>
RealOf<T> sum_of_part_sizes(T x) {
  if constexpr (kIsComplex<T>) {
    return std::abs(x.re) + std::abs(x.im);
  } else {
    return std::abs(x);
  }
}

// It overflows only if the result does.
template <class T>
RealOf<T> modulus(T x) {
  if constexpr (kIsComplex<T>) {
    const auto re = std::abs(x.re), im = std::abs(x.im);
    const auto large = re < im ? im : re, small = re < im ? re : im;
    if (small == 0 || std::isinf(large)) return large + small;
    return large * std::sqrt(1 + (small / large) * (small / large));
  } else {
    return std::abs(x);
  }
}

// As with_element_type, for a dtype known to be a float or complex.
template <class Body>
decltype(auto) with_inexact_type(DType dtype, const Body& body) {
  if (dtype == DType::complex64) return body(Complex<float>{});
  if (dtype == DType::complex128) return body(Complex<double>{});
  return with_float_type(dtype, body);
}

}  // namespace ndb
