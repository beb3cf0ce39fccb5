// The gamma function, its logarithm, and that logarithm's first two derivatives.
#pragma once

#include "ops/formulas/exponential.h"
#include "ops/math/sin_pi.h"
#include "ops/math/stirling.h"

namespace ndb::lanes {

// Stirling's series serves from here on.
constexpr int kStirlingFrom = 8;

// ln gamma(x) - (x - 1/2) ln x + x - ln(2 pi) / 2
template <class V>
NDB_LANE V stirling_series(V x) {
  const V r = 1 / x;
  return r * polynomial<StirlingSeries>(r * r);
}

struct Gamma : Formula<1, Typing::floating> {
  static constexpr const char* name = "gamma";
  template <class V>
  NDB_LANE static V apply(V x) {
    // Beyond this the result is infinite, or 0 for negative x.
    const V size = at_most(abs(x), splat<V>(kIsDouble<V> ? 200 : 50));
    const V f = size - floor(size);
    // A factorial that can be represented is multiplied out, and so is exact.
    const auto small =
        size < select(f == 0, splat<V>(kIsDouble<V> ? 24 : 15), splat<V>(kStirlingFrom));

    // gamma(size) is top / bottom * 2^exponent. Below 1, that is gamma(1 + size).
    V top = splat<V>(1);
    V bottom = top;
    V exponent{};
    if (any<V>(small)) {
      bottom = fma(f * (1 - f), polynomial<ReciprocalGammaSeries>(f - splat<V>(0.5)), top);
      V factor = select(small, size - 1, V{});
      for (int step = 2; step < kStirlingFrom || any<V>(factor > 1); ++step, factor = factor - 1)
        top = top * at_least(factor, splat<V>(1));
    }
    if (any<V>(!small)) {
      const ExpReduction<V> reduced(long_log_gamma(at_least(size, splat<V>(kStirlingFrom))));
      top = select(small, top, 1 + (reduced.head + reduced.beyond_head()));
      bottom = select(small, bottom, splat<V>(1));
      exponent = select(small, V{}, reduced.n.value());
    }
    const auto negative = x < 0;
    V above = top;
    V below = select(size < 1, bottom * x, bottom);
    if (any<V>(negative)) {
      const V sine = sin_pi_over_pi(x);
      above = select(negative, select(sine == 0, not_a_number<V>(), bottom), above);
      below = select(negative, sine * (top * at_least(size, splat<V>(1))), below);
      exponent = select(negative, -exponent, exponent);
    }
    return scale_widely(above / below, exponent);
  }

 private:
  template <class V>
  NDB_LANE static DoubleWord<V> long_log_gamma(V x) {
    const DoubleWord<V> power = full_product(long_log(factor(x)), x - splat<V>(0.5));
    const DoubleWord<V> large = ordered_sum(power.high, -x);
    const DoubleWord<V> sum =
        ordered_sum(large.high, term<LogRootTwoPi, 0, V>() + stirling_series(x));
    return {sum.high, power.low + (large.low + sum.low + term<LogRootTwoPi, 1, V>())};
  }
};

// ln gamma(1 + u) for u from -1/2 to 7. Both of its zeros are factors, so it is accurate near them.
template <class V>
NDB_LANE V log_gamma_of_one_plus(V u) {
  const V t = u + splat<V>(0.5);
  const V slope = splat<V>(0.375) + rational<LogGammaNumerator, LogGammaDenominator>(t);
  return cancelling_fma(u, u, -u) /
         (term<LogGammaDivisor, 0, V>() + fma(t, slope, term<LogGammaDivisor, 1, V>()));
}

struct Gammaln : Formula<1, Typing::floating> {
  static constexpr const char* name = "gammaln";
  template <class V>
  NDB_LANE static V apply(V x) {
    const V size = abs(x);
    const V log = Log::apply(size);
    const auto shifted = size < splat<V>(0.5);
    const auto small = size < kStirlingFrom;
    V core{};  // ln gamma(size), or where shifted ln gamma(1 + size)
    if (any<V>(small)) core = log_gamma_of_one_plus(select(shifted, size, size - 1));
    if (any<V>(!small)) {
      const V rest = splat<V>(0.4189385332046727) + stirling_series(size);  // (ln(2 pi) - 1) / 2
      core = select(small, core, fma(size - splat<V>(0.5), log - 1, rest));
    }
    const V result = select(shifted, core - log, core);
    if (!any<V>(x < 0)) return result;

    const V sine = abs(sin_pi_over_pi(x));
    V reflected = -out_of_line<Log>(sine) - select(shifted, core, core + log);
    // Near a zero those terms have cancelled, but gamma itself has all its digits.
    if (const auto cancels = (x < -3) & (abs(reflected) < 1); any<V>(cancels))
      reflected = select(cancels, out_of_line<Log>(abs(out_of_line<Gamma>(x))), reflected);
    const V special = select(sine == 0, infinity<V>(), x);
    return select(x < 0, select(sine > 0, reflected, special), result);
  }
};

// Its exponential is nearly a straight line, and is 1 at its positive zero.
struct Digamma : Formula<1, Typing::floating> {
  static constexpr const char* name = "digamma";
  template <class V>
  NDB_LANE static V apply(V x) {
    const V t = select(x < 1, abs(x), x - 1);
    const V near = within_reach(t);
    const V zero = term<DigammaZero, 0, V>();
    const V zero_low = term<DigammaZero, 1, V>();
    const V fraction = rational<DigammaNumerator, DigammaDenominator>(near);
    const V of_one_plus =
        Log1p::apply((t - zero) - fma(near - zero - zero_low, fraction, zero_low));
    if (!any<V>(x < 1)) return of_one_plus;

    const V result = select(x < 1, of_one_plus - 1 / x, of_one_plus);
    if (!any<V>(x < 0)) return result;

    const V r = x - round(x);
    const V cotangent = sin_pi_over_pi(splat<V>(0.5) - abs(r)) / sin_pi_over_pi(r);
    const V reflected = of_one_plus - select(r == 0, not_a_number<V>(), cotangent * splat<V>(M_PI));
    // As in SciPy, a series keeps the relative accuracy near the first negative zero.
    const V d = x - term<DigammaNegativeZero, 0, V>() - term<DigammaNegativeZero, 1, V>();
    return select(abs(d) < splat<V>(1.0 / 64), d * polynomial<DigammaSeries>(d),
                  select(x < 0, reflected, result));
  }
};

struct Trigamma : Formula<1, Typing::floating> {
  static constexpr const char* name = "trigamma";
  template <class V>
  NDB_LANE static V apply(V x) {
    const V t = select(x < 1, abs(x), x - 1);
    const V fraction = rational<TrigammaNumerator, TrigammaDenominator>(within_reach(t));
    const V of_one_plus = 1 / (t + (splat<V>(0.5) + fraction));
    if (!any<V>(x < 1)) return of_one_plus;

    const V distance = any<V>(x < 0) ? select(x < 0, sin_pi_over_pi(x), x) : x;
    const V pole = 1 / distance / distance;
    return select(x < 1, pole + select(x < 0, -of_one_plus, of_one_plus), of_one_plus);
  }
};

constexpr List<Gamma, Gammaln, Digamma, Trigamma> kGamma;

}  // namespace ndb::lanes
