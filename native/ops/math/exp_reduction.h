// Writes e^x as 2^n e^r with |r| <= ln(2) / 2.
#pragma once

#include "ops/math/double_word.h"
#include "ops/math/exponent.h"
#include "ops/math/polynomial.h"

namespace ndb::lanes {

// While |x| is below this, e^x and its 2^n are normal numbers.
template <class V>
constexpr Element<V> kExpNormalBelow = kIsDouble<V> ? 708 : 87;
// From here on, e^-x rounds to zero even when multiplied by a hundred.
template <class V>
constexpr Element<V> kExpVanishes = kIsDouble<V> ? 750 : 109;

template <class V>
struct ExpReduction {
  Whole<V> n;
  V head;  // x less most of n ln 2, which is exact
  V tail;  // r - head
  V r;

  NDB_LANE explicit ExpReduction(V x)
      : n(Whole<V>::nearest_product(x, term<Log2OfE, 0, V>())),
        head(fma(n.value(), -term<Ln2, 0, V>(), x)),
        tail(n.value() * -term<Ln2, 1, V>()),
        r(head + tail) {}

  NDB_LANE explicit ExpReduction(DoubleWord<V> x) : ExpReduction(x.high) {
    tail = fma(n.value(), -term<Ln2, 1, V>(), x.low);
    r = head + tail;
  }

  NDB_LANE V expm1_of_r() const { return fma(r * r, polynomial<ExpSeries>(r), r); }
  // expm1(r) - head, for sums that cannot afford to round r.
  NDB_LANE V beyond_head() const { return fma(r * r, polynomial<ExpSeries>(r), tail); }

  // The two words together are within half an ULP of e^r.
  NDB_LANE DoubleWord<V> long_exp_of_r() const {
    const DoubleWord<V> linear = ordered_sum(splat<V>(1), head);
    return ordered_sum(linear.high, linear.low + beyond_head());
  }
};

template <class V>
NDB_LANE bool all_exp_normal(V x) {
  return all_below(abs(x), splat<V>(kExpNormalBelow<V>));
}

// significand * 2^n, where n came from reducing any x but NaN.
template <class V>
NDB_LANE V scale_exponential(V significand, V n, V x) {
  // Lanes out of range are not multiplied, as underflow is slow on some processors.
  const auto in_range = abs(x) < splat<V>(kExpVanishes<V>);
  const V scaled = scale_widely(significand, select(in_range, n, V{}));
  return select(in_range, scaled, select(x < 0, V{}, infinity<V>()));
}

// factor * e^x, for a factor of moderate size.
template <class V>
NDB_LANE V times_exp(V factor, DoubleWord<V> x) {
  const ExpReduction<V> reduced(x);
  const V significand = fma(factor, reduced.expm1_of_r(), factor);
  if (!all_exp_normal(x.high)) [[unlikely]] {
    const V scaled = scale_exponential(significand, reduced.n.value(), x.high);
    return select(is_nan(x.high), x.high, scaled);
  }
  return significand * reduced.n.power_of_two();
}

}  // namespace ndb::lanes
