// The regularised incomplete gamma and beta functions, their densities, and Student's distribution.
// Each lane computes the tail that it is in, and subtracts that from 1 for the other.
#pragma once

#include "ops/formulas/beta.h"
#include "ops/formulas/gamma.h"
#include "ops/formulas/normal.h"
#include "ops/math/expansions.h"

namespace ndb::lanes {

// A tail is only ever this near 1 if its shape is below 1, and then 1 - tail would cancel.
constexpr double kNearlyAll = 0.875;

// 1 - e^log (1 + a alternating_series), which is the other tail there.
template <class V>
NDB_OUT_OF_LINE V small_complement(const V& a, const V& log, const V& p, const V& z,
                                   const Mask<V>& active, double tolerance) {
  const V excess = out_of_line<Expm1>(log);
  const V series = alternating_series(a, p, z, active, tolerance / 8);
  // Among subnormals, rounding could take it below 0.
  return at_least(0 - fma(a * (1 + excess), series, excess), V{});
}

template <class V>
NDB_OUT_OF_LINE V small_log_gamma(const V& a) {
  return log_gamma_of_one_plus(a);
}

// The error function of the uniform expansion, over e^-exponent.
template <class V>
NDB_OUT_OF_LINE V normal_part(const V& exponent) {
  return 0.25 / Erfcx::half_divisor(sqrt(exponent));
}

template <class V>
NDB_LANE Mask<V> is_positive_finite(V x) {
  return (x > 0) & (x < infinity<V>());
}

// The upper tail where `upper` is not 0.
struct IncompleteGamma : InDouble<IncompleteGamma, 3> {
  static constexpr const char* name = "incomplete_gamma";
  template <class V>
  NDB_OUT_OF_LINE V of(double tolerance, const V& a, const V& x, const V& upper) {
    const Mask<V> ordinary = is_positive_finite(a) & is_positive_finite(x);
    const Damped<V> term = poisson_term(a, x);
    const V exponent = at_least(term.exponent.high, V{});
    const Mask<V> live = ordinary & (exponent < kExpVanishes<V>);
    const Mask<V> uniform = live & (a >= 12) & (exponent < a * 0.5);
    const Mask<V> above = x >= select(uniform, a, at_least(a + 1, splat<V>(1.5)));
    const Mask<V> summed = live & (!uniform) & !above;
    const Mask<V> continued = live & (!uniform) & above;

    V factor = term.factor * gamma_series(a, x, summed, tolerance);
    if (any<V>(continued))
      factor =
          select(above, term.factor * (a / gamma_fraction(a, x, continued, tolerance)), factor);
    if (any<V>(uniform)) {
      constexpr UniformExpansion<double, 30> kExpansion(1, 0);
      const V eta = sqrt(exponent * 2 / a);
      const V rest = kExpansion.remainder(select(above, eta, -eta), a);
      factor = select(uniform, fma(term.factor, select(above, rest, -rest), normal_part(exponent)),
                      factor);
    }
    const V tail = at_most(times_long_exp(factor, negated(term.exponent)), splat<V>(1));
    const Mask<V> other = above ^ (upper != 0);
    V result = select(other, 1 - tail, tail);
    if (const Mask<V> cancels = summed & other & (tail > kNearlyAll); any<V>(cancels)) {
      const V log = fma(a, out_of_line<Log>(x), -small_log_gamma(a));
      result = select(cancels, small_complement(a, log, V{}, x, cancels, tolerance), result);
    }

    const V limit = select((x > a) ^ (upper != 0), splat<V>(1), V{});
    const Mask<V> defined = (a >= 0) & (x >= 0) & (a != x);
    return select(ordinary, result, select(defined, limit, not_a_number<V>()));
  }
};

// (P(x) - P(y)) / (x - y), which does not cancel.
template <class Table, int First = 1, class V>
NDB_LANE V divided_difference(V x, V y) {
  if constexpr (First + 1 >= kTerms<Table, V>) {
    return term<Table, First, V>();
  } else {
    return fma(divided_difference<Table, First + 1>(x, y), x, horner<Table, First>(y));
  }
}

// ln(x^a / (a B(a, b))) for a below 1, with an error in proportion to a.
template <class V>
NDB_OUT_OF_LINE V log_of_leading_term(const V& a, const V& b, const V& x) {
  // Stirling's series gives gamma(a + b) / gamma(b) once b is raised, which costs these factors.
  V excess{};
  for (int step = 0; step < kStirlingFrom; ++step) excess = fma(a / (b + step), 1 + excess, excess);
  const V raised = b + kStirlingFrom;
  const V r = 1 / raised;
  const V s = 1 / (raised + a);
  const V slope = fma(r * (r + s), divided_difference<StirlingSeries>(r * r, s * s),
                      horner<StirlingSeries>(s * s));
  const V ratio = at_least(a * r, splat<V>(0x1p-60));
  const V rest = fma(1 - 0.5 * r, out_of_line<Log1p>(ratio) / ratio, splat<V>(-1)) - r * s * slope;
  const DoubleWord<V> log = long_log_of_ratio<V>({x, V{}}, s);
  return fma(a, log.high + (log.low + rest), -(out_of_line<Log1p>(excess) + small_log_gamma(a)));
}

// The upper tail where `upper` is not 0.
struct IncompleteBeta : InDouble<IncompleteBeta, 4> {
  static constexpr const char* name = "incomplete_beta";
  template <class V>
  NDB_OUT_OF_LINE V of(double tolerance, const V& first, const V& second, const V& point,
                       const V& upper) {
    const Mask<V> ordinary =
        is_positive_finite(first) & is_positive_finite(second) & (point > 0) & (point < 1);
    // Shapes whose sum overflows give a step, which halving them does not move.
    const V scale = select(first + second < infinity<V>(), splat<V>(1), splat<V>(0.5));
    V result = inside(first * scale, second * scale, point, upper != 0, ordinary, tolerance);
    if (!any<V>(!ordinary)) return result;

    const Mask<V> all = (point == 1) | ((point > 0) & (first < second));
    const V limit = select(all ^ (upper != 0), splat<V>(1), V{});
    const Mask<V> defined = (first >= 0) & (second >= 0) & (point >= 0) & (point <= 1) &
                            ((first != second) | is_positive_finite(first));
    return select(ordinary, result, select(defined, limit, not_a_number<V>()));
  }

 private:
  template <class V>
  NDB_LANE static V inside(V first, V second, V point, Mask<V> upper, Mask<V> ordinary,
                           double tolerance) {
    const Damped<V> term = binomial_term(first, second, point);
    const V exponent = at_least(term.exponent.high, V{});
    const V sum = first + second;
    const V m = at_most(first, second) * (at_least(first, second) / sum);
    const Mask<V> live = ordinary & (exponent < kExpVanishes<V>);
    const Mask<V> uniform = live & (m >= 32) & (exponent < m * 0.18);
    const Mask<V> continued = live & !uniform;

    // The upper tail is the lower one of the mirrored distribution.
    const V signed_gap = long_sum(full_product(ordered_sum(splat<V>(1), -point), first),
                                  full_product(-point, second))
                             .high;
    const Mask<V> above = signed_gap < select(uniform, V{}, point + point - 1);
    const V a = select(above, second, first);
    const V b = select(above, first, second);
    const V x = select(above, 1 - point, point);
    const V gap = select(above, -signed_gap, signed_gap);

    V factor = term.factor * (b / (sum * beta_fraction(a, b, x, gap, continued, tolerance)));
    if (any<V>(uniform)) {
      const UniformExpansion<V, 23> expansion((b - a) / sum, m / sum);
      const V rest = expansion.remainder(-sqrt(exponent * 2 / m), m);
      factor = select(uniform, fma(-term.factor, rest, normal_part(exponent)), factor);
    }
    const V tail = at_most(times_long_exp(factor, negated(term.exponent)), splat<V>(1));
    const Mask<V> other = above ^ upper;
    const V result = select(other, 1 - tail, tail);
    const Mask<V> cancels = continued & other & (tail > kNearlyAll);
    if (!any<V>(cancels)) return result;
    const V log = log_of_leading_term(a, b, x);
    return select(cancels, small_complement(a, log, x, b * x, cancels, tolerance), result);
  }
};

// At x = 0, the limit of x^(a - 1) times what multiplies it where a is 1.
template <class V>
NDB_LANE V density_at_zero(V a, V at_one) {
  return select(a == 1, at_one, select((a < 1) & (a > 0), infinity<V>(), V{}));
}

// term * top / bottom. The term alone could underflow.
template <class V>
NDB_LANE V times_ratio(Damped<V> term, V top, V bottom) {
  const DoubleWord<V> log = long_log_of_ratio<V>({top * term.factor, V{}}, bottom);
  return times_long_exp(splat<V>(1), long_sum(log, negated(term.exponent)));
}

// The derivative of the lower tail with respect to x.
struct GammaDensity : InDouble<GammaDensity, 2> {
  static constexpr const char* name = "gamma_density";
  template <class V>
  NDB_OUT_OF_LINE V of(double /*tolerance*/, const V& a, const V& x) {
    const V inside = times_ratio(poisson_term(a, x), a, x);
    const V edge = select(x == 0, density_at_zero(a, splat<V>(1)), V{});
    return select(is_positive_finite(a) & is_positive_finite(x), inside,
                  select((a >= 0) & (x >= 0), edge, not_a_number<V>()));
  }
};

// Likewise.
struct BetaDensity : InDouble<BetaDensity, 3> {
  static constexpr const char* name = "beta_density";
  template <class V>
  NDB_OUT_OF_LINE V of(double /*tolerance*/, const V& a, const V& b, const V& x) {
    const V m = at_most(a, b) * (at_least(a, b) / (a + b));
    const V inside = times_ratio(binomial_term(a, b, x), m, x * (1 - x));
    const V edge =
        select(x == 0, density_at_zero(a, b), select(x == 1, density_at_zero(b, a), V{}));
    const Mask<V> defined = (a >= 0) & (b >= 0) & (x >= 0) & (x <= 1);
    return select(is_positive_finite(m) & defined & (x > 0) & (x < 1), inside,
                  select(defined, edge, not_a_number<V>()));
  }
};

// Student's distribution function.
struct Stdtr : InDouble<Stdtr, 2> {
  static constexpr const char* name = "stdtr";
  template <class V>
  NDB_OUT_OF_LINE V of(double tolerance, const V& freedom, const V& t) {
    // From here on it is the normal distribution.
    const V df = at_most(freedom, splat<V>(1e30));
    // Further out, df / t^2 could underflow, and the tail falls as a power of t.
    const V reach = sqrt(df) * 0x1p100;
    const Mask<V> far = (abs(t) > reach) & (abs(t) < infinity<V>());
    const V square = select(far, reach * reach, t * t);
    // Of the two shares of df + t^2, only the smaller is accurate.
    const Mask<V> near = square < df;
    const V half = splat<V>(0.5);
    const V both_tails =
        IncompleteBeta::of(tolerance, select(near, half, df * half), select(near, df * half, half),
                           at_most(square, df) / (df + square), select(near, splat<V>(1), V{}));
    V tail = both_tails * half;
    if (any<V>(far)) {
      const DoubleWord<V> log = long_log_of_ratio<V>({abs(t), V{}}, reach);
      tail = select(far, times_long_exp(tail, full_product(log, -df)), tail);
    }
    tail = select(df > 0, tail, not_a_number<V>());
    return select(t > 0, 1 - tail, tail);
  }
};

constexpr List<IncompleteGamma, IncompleteBeta, GammaDensity, BetaDensity, Stdtr> kIncomplete;

}  // namespace ndb::lanes
