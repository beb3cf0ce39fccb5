// The far tails and the inverses of the error function and the normal distribution.
#pragma once

#include "ops/formulas/exponential.h"
#include "ops/math/stirling.h"

namespace ndb::lanes {

// exp(x^2) erfc(x)
struct Erfcx : Formula<1, Typing::floating> {
  static constexpr const char* name = "erfcx";

  // Half of 1 / erfcx(x) for x >= 0, which never overflows.
  template <class V>
  NDB_LANE static V half_divisor(V x) {
    const V near = within_reach(x);
    const V half = splat<V>(0.5);
    const V fraction = rational<ErfcxNumerator, ErfcxDenominator>(near);
    return fma(x, term<ErfinvSlope, 0, V>(), fma(near * -half, fraction, half));
  }

  template <class V>
  NDB_LANE static V apply(V x) {
    const V mirrored = splat<V>(0.5) / half_divisor(abs(x));
    if (!any<V>(x < 0)) return mirrored;
    const V negative = at_most(x, V{});
    return select(x < 0, times_exp(splat<V>(2), full_product(negative, negative)) - mirrored,
                  mirrored);
  }
};

struct LogNdtr : Formula<1, Typing::floating> {
  static constexpr const char* name = "log_ndtr";
  template <class V>
  NDB_LANE static V apply(V x) {
    // ndtr(-|x|) is `scale` times exp(-x^2 / 2). Far out, that exponent is all that counts.
    const V size = at_most(abs(x), splat<V>(0x1p40));
    const V scale = splat<V>(0.25) / Erfcx::half_divisor(size * splat<V>(0.7071067811865476));
    const V half = x * splat<V>(-0.5);
    const auto positive = x > 0;
    V tail{};
    if (any<V>(positive)) tail = times_exp(scale, full_product(at_least(x, V{}), half));

    // One logarithm serves both sides. What rounding takes from 1 - tail is put back.
    const V argument = select(positive, 1 - tail, scale);
    LogReduction<V> reduced(factor(argument));
    reduced.deficit = reduced.deficit + select(positive, (tail + (argument - 1)) / argument, V{});
    return select(positive, -abs(reduced.natural()), fma(x, half, reduced.natural()));
  }
};

// The y at which erf(y) = x. `rest` is 1 - |x|, and is exact where it is small.
template <class V>
NDB_LANE V inverse_erf(V x, V rest) {
  const auto far = rest < splat<V>(0x1p-10);
  const V w = -Log::apply(select(far, rest, rest * (2 - rest)));
  const V excess = fma(w, polynomial<ErfinvSeries>(w - splat<V>(3.125)), term<ErfinvSlope, 1, V>());
  const V central = fma(x, term<ErfinvSlope, 0, V>(), x * excess);
  if (!any<V>(far)) return central;
  const V s = sqrt(w);
  const V size = s - rational<ErfinvTailNumerator, ErfinvTailDenominator>(s - splat<V>(2.5));
  return select(far, copysign(select(rest == 0, s, size), x), central);
}

struct Erfinv : Formula<1, Typing::floating> {
  static constexpr const char* name = "erfinv";
  template <class V>
  NDB_LANE static V apply(V x) {
    return copysign(inverse_erf(x, 1 - abs(x)), x);
  }
};

struct Erfcinv : Formula<1, Typing::floating> {
  static constexpr const char* name = "erfcinv";
  template <class V>
  NDB_LANE static V apply(V q) {
    return inverse_erf(1 - q, at_most(q, 2 - q));
  }
};

struct Ndtri : Formula<1, Typing::floating> {
  static constexpr const char* name = "ndtri";
  template <class V>
  NDB_LANE static V apply(V p) {
    const V q = p + p;
    return inverse_erf(q - 1, at_most(q, 2 - q)) * splat<V>(1.4142135623730951);
  }
};

constexpr List<Erfcx, LogNdtr, Erfinv, Erfcinv, Ndtri> kNormal;

}  // namespace ndb::lanes
