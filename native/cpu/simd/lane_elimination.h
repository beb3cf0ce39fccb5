// LU, Cholesky and substitution, with a row-major matrix in each lane. They divide by a pivot,
// since its reciprocal could overflow.
#pragma once

#include "cpu/simd/lane_scaling.h"

namespace ndb::cpu::NDB_ISA::in_lanes {

// What elimination does besides leaving U in `a`.
enum class Lower : uint8_t {
  kept,     // L is packed under U, and the rows of `along` are only exchanged
  applied,  // L is lost, and `along` is eliminated too
};

// Step k, which has so many rows below it. Gives the lanes that exchange rows.
template <int Below, class V>
Mask<V> eliminate_column(const Matrix<V>& a, const Matrix<V>& along, int64_t k, Lower lower) {
  V* const corner = &a(k, k);
  const int64_t stride = a.row_stride;
  // A NaN counts as infinite, so that it is never passed over for a zero.
  V pivot = *corner, largest = at_most(infinity<V>(), abs(pivot)), chosen{};
#pragma GCC unroll 8
  for (int i = 1; i <= Below; ++i) {
    const V size = at_most(infinity<V>(), abs(corner[i * stride]));
    chosen = select(size > largest, splat<V>(i), chosen);
    pivot = select(size > largest, corner[i * stride], pivot);
    largest = at_least(largest, size);
  }
  const V divisor = select(largest == V{}, splat<V>(1), pivot), old_corner = *corner;
  V multipliers[Below + 1];
#pragma GCC unroll 8
  for (int i = 1; i <= Below; ++i) {
    multipliers[i] = select(chosen == splat<V>(i), old_corner, corner[i * stride]) / divisor;
    corner[i * stride] = multipliers[i];
  }
  *corner = pivot;

  const struct {
    V* top;
    int64_t count, stride;
    bool eliminates;
  } spans[] = {{corner + 1, a.columns - k - 1, stride, true},
               {&along(k, 0), along.columns, along.row_stride, lower == Lower::applied},
               {corner - k, lower == Lower::kept ? k : 0, stride, false}};
#pragma GCC unroll 1
  for (const auto [first, count, step, eliminates] : spans) {
    for (V* top = first; top < first + count; ++top) {
      V column[Below + 1], chosen_element = column[0] = *top;
#pragma GCC unroll 8
      for (int i = 1; i <= Below; ++i) {
        chosen_element = select(chosen == splat<V>(i), top[i * step], chosen_element);
        column[i] = select(chosen == splat<V>(i), column[0], top[i * step]);
      }
      *top = chosen_element;
      if (eliminates) {
#pragma GCC unroll 8
        for (int i = 1; i <= Below; ++i)
          column[i] = fma(-multipliers[i], chosen_element, column[i]);
      }
#pragma GCC unroll 8
      for (int i = 1; i <= Below; ++i) top[i * step] = column[i];
    }
  }
  return chosen != V{};
}

// With partial pivoting. Gives the permutation's sign.
template <class V>
[[gnu::noinline]] V eliminate(const Matrix<V>& a, const Matrix<V>& along, Lower lower) {
  static constexpr auto kSteps = []<int... Below>(std::integer_sequence<int, Below...>) {
    return std::array{eliminate_column<Below + 1, V>...};
  }(std::make_integer_sequence<int, kLongestSmallSide - 1>{});
  V sign = splat<V>(1);
  for (int64_t k = 0; k < std::min(a.rows - 1, a.columns); ++k)
    sign = select(kSteps[a.rows - 2 - k](a, along, k, lower), -sign, sign);
  return sign;
}

// A group's matrices times `scale`, after elimination. Their pivots show whether they need scaling,
// which spares other groups a pass. `fill` sets `along` before each try.
template <class V>
struct Eliminated {
  NDB_LANE Eliminated(const SmallStack& stack, Group group, const Matrix<V>& along, Lower lower,
                      const auto& fill)
      : a(stack, group) {
    fill();
    sign = eliminate<V>(a, along, lower);
    V zero{};  // unless a pivot is infinite or NaN
    for (int64_t k = 0; k < std::min(a.rows, a.columns); ++k) zero = fma(a(k, k), V{}, zero);
    const Mask<V> overflowed = zero != V{};
    // The first pivot is one of the elements, so no tiny matrix is missed.
    is_scaled = any<V>(is_tiny(abs(a(0, 0))) | overflowed);
    if (!is_scaled) [[likely]]
      return;
    load_group(stack, group, a.data);
    scale = bring_into_range<V>(a, overflowed);
    fill();
    if (lower == Lower::applied) multiply_all(along, scale);
    sign = eliminate<V>(a, along, lower);
  }

  LaneMatrix<V> a;
  V sign, scale = splat<V>(1);
  bool is_scaled;
};

// Puts L in the lower triangle. Gives the lanes that are not positive definite.
template <class V>
NDB_LANE Mask<V> factor_cholesky(const Matrix<V> a) {
  Mask<V> refused{};
  for (int64_t j = 0; j < a.rows; ++j) {
    const V* const top = &a(j, 0);
    V root{};
    for (int64_t i = j; i < a.rows; ++i) {
      V* const row = &a(i, 0);
      V rest = row[j];
      for (int64_t k = 0; k < j; ++k) rest = fma(-row[k], top[k], rest);
      if (i == j) {
        refused |= !(rest > V{});
        row[j] = root = sqrt(rest);
      } else {
        row[j] = rest / root;
      }
    }
  }
  return refused;
}

// Overwrites `b` with the solution, reading one triangle of `a`. Gives the lanes that are singular.
template <class V>
[[gnu::noinline]] Mask<V> substitute(const Matrix<V>& given_a, const Matrix<V>& given_b, bool lower,
                                     bool unit) {
  const Matrix<V> a = given_a, b = given_b;
  const int64_t n = a.rows, step = lower ? 1 : -1, end = lower ? n : -1;
  Mask<V> singular{};
  for (int64_t k = lower ? 0 : n - 1; k != end; k += step) {
    V* const solved = &b(k, 0);
    if (!unit) {
      const V pivot = a(k, k);
      singular |= pivot == V{};
      for (int64_t j = 0; j < b.columns; ++j) solved[j] /= pivot;
    }
    for (int64_t i = k + step; i != end; i += step) {
      V* const row = &b(i, 0);
      const V multiplier = a(i, k);
      for (int64_t j = 0; j < b.columns; ++j) row[j] = fma(-multiplier, solved[j], row[j]);
    }
  }
  return singular;
}

// A determinant, as sign * significand * 2^exponent. If a pivot is zero, infinite or NaN, then
// `sign` is the whole of it.
template <class V>
struct Determinant {
  NDB_LANE Determinant(const SmallStack& stack, Group group) {
    V unused;
    const Eliminated<V> factors(stack, group, {&unused, stack.rows, 0, 0}, Lower::applied, [] {});
    const Matrix<V> a = factors.a;
    const V one = splat<V>(1);
    V product = one, exponent{};
    if (factors.is_scaled) exponent = factor(factors.scale).exponent * splat<V>(-a.rows);
    sign = factors.sign;
    for (int64_t k = 0; k < a.rows; ++k) {
      const V pivot = a(k, k);
      const Mask<V> ordinary = (pivot != V{}) & (abs(pivot) < infinity<V>());
      const Factored<V> parts = factor_widely(select(ordinary, abs(pivot), one));
      sign *= select(ordinary, copysign(one, pivot), pivot);
      product *= parts.significand;
      exponent += parts.exponent;
    }
    sign += V{};  // a singular matrix gives +0
    size = factor(product);
    size.exponent += exponent;
  }

  Mask<V> is_ordinary() const { return abs(sign) == splat<V>(1); }

  V sign;
  Factored<V> size;
};

}  // namespace ndb::cpu::NDB_ISA::in_lanes
