// Powers over gamma functions, as in x^a e^-x / gamma(1 + a), for doubles of any size. Their
// logarithms are huge and cancel, so the large terms of Stirling's formula meet in double words.
#pragma once

#include "ops/math/exp_reduction.h"
#include "ops/math/log_reduction.h"
#include "ops/math/out_of_line.h"
#include "ops/math/special_coefficients.h"

namespace ndb::lanes {

// Beyond this, a fraction that falls like 1 / x no longer matters, and its powers could overflow.
template <class V>
NDB_LANE V within_reach(V x) {
  return at_most(x, splat<V>(kIsDouble<V> ? 0x1p28 : 0x1p13));
}

template <class V>
NDB_LANE DoubleWord<V> negated(DoubleWord<V> x) {
  return {-x.high, -x.low};
}

// The two may cancel.
template <class V>
NDB_OUT_OF_LINE DoubleWord<V> long_sum(const DoubleWord<V>& a, const DoubleWord<V>& b) {
  const DoubleWord<V> sum = full_sum(a.high, b.high);
  return full_sum(sum.high, sum.low + (a.low + b.low));
}

// ln(x / y), for any two that are positive and finite. Near x = y it has twice a double's digits.
template <class V>
NDB_OUT_OF_LINE DoubleWord<V> long_log_of_ratio(const DoubleWord<V>& x, const V& y) {
  const Factored<V> top = factor_widely(x.high);
  const Factored<V> bottom = factor_widely(y);
  const auto over = top.significand > bottom.significand * 1.4142135623730951;
  const auto under = top.significand < bottom.significand * 0.7071067811865476;
  const V step = select(over, splat<V>(1), select(under, splat<V>(-1), V{}));
  const V near = bottom.significand * Whole<V>::nearest(step).power_of_two();

  const V low = scale_widely(x.low, -top.exponent);
  const DoubleWord<V> difference = ordered_sum(top.significand - near, low);
  const DoubleWord<V> sum = full_sum(top.significand, near);
  const V inverse = 1 / sum.high;
  const V s = difference.high * inverse;
  const V remainder =
      cancelling_fma(-s, sum.high, difference.high) + fma(-s, sum.low + low, difference.low);
  return long_log(top.exponent - bottom.exponent + step, s, remainder * (inverse + inverse));
}

// factor * e^x, for a factor of any size up to a hundred. It is 0 where x is NaN, as an overflow on
// the way to x leaves it.
template <class V>
NDB_OUT_OF_LINE V times_long_exp(const V& factor, const DoubleWord<V>& x) {
  const ExpReduction<V> reduced(x);
  const V size =
      scale_exponential(factor * reduced.long_exp_of_r().high, reduced.n.value(), x.high);
  return select(is_nan(x.high), V{}, size);
}

// With c = stirling_base(a), gamma(1 + a) = c^a e^-c sqrt(2 pi stirling_square(c)) for a >= 0.
template <class V>
NDB_LANE V stirling_base(V a) {
  return select(a < 1, a + 1, a);
}

template <class V>
NDB_OUT_OF_LINE V stirling_square(const V& c) {
  return c +
         (1.0 / 6 + rational<ScaledGammaNumerator, ScaledGammaDenominator>(within_reach(c - 1)));
}

// x - c - a ln(x / c). Where c = a it is half of Poisson's deviance, which is 0 at x = a.
template <class V>
NDB_OUT_OF_LINE DoubleWord<V> deviance(const V& a, const V& c, const DoubleWord<V>& x) {
  return long_sum(long_sum(x, {-c, V{}}), full_product(long_log_of_ratio(x, c), -a));
}

// The number factor * e^-exponent.
template <class V>
struct Damped {
  V factor;
  DoubleWord<V> exponent;
};

// x^a e^-x / gamma(1 + a)
template <class V>
NDB_LANE Damped<V> poisson_term(V a, V x) {
  const V c = stirling_base(a);
  return {term<RootOfInverseTwoPi, 0, V>() / sqrt(stirling_square(c)), deviance<V>(a, c, {x, V{}})};
}

// Stirling's formula for gamma(1 + a + b) / (gamma(1 + a) gamma(1 + b)).
template <class V>
struct Binomial {
  V a_base;
  V b_base;
  DoubleWord<V> sum_base;
  V factor;  // what multiplies the powers of the bases
};

template <class V>
NDB_OUT_OF_LINE Binomial<V> binomial(const V& a, const V& b) {
  const DoubleWord<V> sum = full_sum(a, b);
  const V base = stirling_base(sum.high);
  const V larger = stirling_square(stirling_base(at_least(a, b)));
  const V smaller = stirling_square(stirling_base(at_most(a, b)));
  const V factor =
      term<RootOfInverseTwoPi, 0, V>() * sqrt(stirling_square(base) / larger / smaller);
  return {stirling_base(a), stirling_base(b), {base, select(sum.high < 1, V{}, sum.low)}, factor};
}

// x^a (1 - x)^b gamma(1 + a + b) / (gamma(1 + a) gamma(1 + b))
template <class V>
NDB_OUT_OF_LINE Damped<V> binomial_term(const V& a, const V& b, const V& x) {
  const Binomial<V> parts = binomial(a, b);
  const DoubleWord<V> sum = parts.sum_base;
  // A subnormal product would lose digits, so it is lifted, and the exponent makes up for that.
  const auto tiny = x * sum.high < kSmallestNormal<V>;
  const DoubleWord<V> share = full_product(sum, select(tiny, x * 0x1p60, x));
  const DoubleWord<V> y = ordered_sum(splat<V>(1), -x);
  DoubleWord<V> rest = full_product(sum, y.high);
  rest.low = fma(sum.high, y.low, rest.low);
  DoubleWord<V> exponent =
      long_sum(deviance(a, parts.a_base, share), deviance(b, parts.b_base, rest));
  if (any<V>(tiny)) [[unlikely]] {
    const DoubleWord<V> lifted = long_sum(exponent, {a * (60 * 0.6931471805599453), V{}});
    exponent = {select(tiny, lifted.high, exponent.high), select(tiny, lifted.low, exponent.low)};
  }
  return {parts.factor, exponent};
}

}  // namespace ndb::lanes
