// The error function and its relatives.
#pragma once

#include "ops/formula.h"
#include "ops/math/exp_reduction.h"

namespace ndb::lanes {

// factor * exp(-x^2 / Spread) / (Spread + x (Slope - Numerator(x) / Denominator(x))) for x >= 0.
// The fraction is a small part of the divisor, so little of its rounding error reaches the result.
template <int Spread, class Slope, class Numerator, class Denominator>
struct GaussianTail {
  template <class V>
  NDB_LANE static V times(V factor, V x) {
    const V fraction = rational<Numerator, Denominator>(x);
    const V quotient = factor / fma(x, term<Slope, 0, V>(), fma(-x, fraction, splat<V>(Spread)));
    return times_exp(quotient, full_product(x, x * splat<V>(-1.0 / Spread)));
  }
};

using ErfcTail = GaussianTail<1, ErfcSlope, ErfcNumerator, ErfcDenominator>;
using NormalTail = GaussianTail<2, NdtrSlope, NdtrNumerator, NdtrDenominator>;

// erfc^(-1/4) grows gently enough for one polynomial to cover the whole range, so erf needs neither
// an exponential nor a second branch.
struct Erf : Formula<1, Typing::floating> {
  static constexpr const char* name = "erf";
  template <class V>
  NDB_LANE static V apply(V x) {
    const V size = at_most(abs(x), splat<V>(kIsDouble<V> ? 6 : 4));
    const V v = fma(size, polynomial<ErfSeries>(size), size);
    // erf / erfc = (1 + v / 4)^4 - 1
    const V binomial = fma(fma(v, splat<V>(1.0 / 256), splat<V>(1.0 / 16)), v, splat<V>(3.0 / 8));
    const V odds = fma(v * v, binomial, v);
    return copysign(odds / (odds + 1), x);
  }
};

struct Erfc : Formula<1, Typing::floating> {
  static constexpr const char* name = "erfc";
  template <class V>
  NDB_LANE static V apply(V x) {
    const V tail = ErfcTail::times(splat<V>(1), abs(x));
    return select(x < 0, 2 - tail, tail);
  }
};

// The standard normal distribution function.
struct Ndtr : Formula<1, Typing::floating> {
  static constexpr const char* name = "ndtr";
  template <class V>
  NDB_LANE static V apply(V x) {
    const V tail = NormalTail::times(splat<V>(1), abs(x));
    return select(x > 0, 1 - tail, tail);
  }
};

// x ndtr(x), which is max(x, 0) - |x| ndtr(-|x|).
struct Gelu : Formula<1, Typing::floating> {
  static constexpr const char* name = "gelu";
  template <class V>
  NDB_LANE static V apply(V x) {
    return copysign(at_least(x, V{}) - NormalTail::times(abs(x), abs(x)), x);
  }
};

constexpr List<Erf, Erfc, Ndtr, Gelu> kErrorFunction;

}  // namespace ndb::lanes
