// The beta function and its logarithm.
#pragma once

#include "ops/formula.h"
#include "ops/math/sin_pi.h"
#include "ops/math/stirling.h"

namespace ndb::lanes {

// A formula that is written only for doubles, as F::of(tolerance, operands...). The tolerance is
// where a series may stop.
template <class F, int Arity>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): it has only static members
struct InDouble : Formula<Arity, Typing::floating> {
  template <class V, class... Rest>
  NDB_LANE static V apply(V first, Rest... rest) {
    if constexpr (kIsDouble<V>) {
      return F::of(0x1p-55, first, rest...);
    } else {
      return Traits<V>::narrow(F::of(0x1p-29, Traits<V>::widen(first), Traits<V>::widen(rest)...));
    }
  }
};

// ln B(a, b) for positive a and b with a finite sum.
template <class V>
NDB_OUT_OF_LINE DoubleWord<V> positive_log_beta(const V& a, const V& b) {
  const Binomial<V> parts = binomial(a, b);
  const V smaller = at_most(a, b);
  const V larger = at_least(a, b);
  const V one = splat<V>(1);
  const V shifts = select(a + b < 1, one, V{}) - select(a < 1, one, V{}) - select(b < 1, one, V{});
  DoubleWord<V> powers =
      long_sum(full_product(long_log_of_ratio(parts.sum_base, parts.a_base), -a),
               full_product(long_log_of_ratio(parts.sum_base, parts.b_base), -b));
  powers = long_sum(powers, {shifts, V{}});

  // B(1, b) is 1 / b.
  const auto simple = (a == 1) | (b == 1);
  const V top = select(simple, one, (a + b) / larger / parts.factor);
  return long_sum<V>({select(simple, V{}, powers.high), select(simple, V{}, powers.low)},
                     long_log_of_ratio<V>({top, V{}}, select(simple, a * b, smaller)));
}

// The number sign * e^log.
template <class V>
struct SignedLog {
  V sign;
  DoubleWord<V> log;
};

// For any arguments. Reflection makes them positive, and the limits and poles are SciPy's.
template <class V>
NDB_OUT_OF_LINE SignedLog<V> reflected_log_beta(const V& a, const V& b) {
  const V one = splat<V>(1);
  const V low = at_most(a, b);
  const V high = at_least(b, a);
  const DoubleWord<V> sum = full_sum(a, b);
  const auto negative = low <= 0;
  const auto both = high <= 0;
  // Then the result is a multiple of B(high, 1 - sum), and otherwise of 1 / B(1 - low, ...).
  const auto direct = (!both) & (sum.high <= 0);
  const auto inverted = negative & !direct;
  const V first = select(inverted, 1 - low, high);
  const V second =
      select(negative, select(both, 1 - high, select(direct, 1 - sum.high, sum.high)), low);
  DoubleWord<V> log = positive_log_beta(first, second);
  log = {select(inverted, -log.high, log.high), select(inverted, -log.low, log.low)};

  // Two poles cancel where a whole number meets one that is no more negative.
  const auto low_pole = negative & (floor(low) == low);
  const auto whole_pair =
      low_pole & (floor(high) == high) & (sum.high <= 0) & (low > -infinity<V>());
  V top = select(sum.high <= 0, sin_pi_over_pi(sum.high, sum.low), one);
  const V other = select((a <= 0) & (floor(a) == a), b, a);
  top = select(whole_pair, select(is_odd(other), -one, one), top);
  // The product of these two could underflow.
  const V sine = select(negative & !whole_pair, sin_pi_over_pi(low), one);
  const V divisor =
      select(both, sin_pi_over_pi(high) * (1 - sum.high), select(inverted, high, one));
  log = long_sum(log, long_log_of_ratio<V>({abs(top), V{}}, abs(sine)));
  log = long_sum(log, long_log_of_ratio<V>({one, V{}}, abs(divisor)));

  const auto pole = (whole_pair & both) |
                    ((!whole_pair) & (((a <= 0) & (floor(a) == a)) | ((b <= 0) & (floor(b) == b))));
  const auto undefined = is_nan(a) | is_nan(b) | (low == infinity<V>());
  const auto unbounded = sum.high == infinity<V>();
  V limit = select(unbounded & negative, infinity<V>(), -infinity<V>());
  limit = select(pole, infinity<V>(), select(undefined, not_a_number<V>(), limit));
  const auto special = pole | undefined | unbounded | (top == 0);
  return {select(pole, select(whole_pair, top, one), flip_sign(copysign(one, top), sine * divisor)),
          {select(special, limit, log.high), select(special, V{}, log.low)}};
}

template <class V>
NDB_LANE SignedLog<V> log_beta(V a, V b) {
  if (any<V>(!((a > 0) & (b > 0) & (a + b < infinity<V>())))) [[unlikely]] {
    return reflected_log_beta(a, b);
  }
  return {splat<V>(1), positive_log_beta(a, b)};
}

struct Beta : InDouble<Beta, 2> {
  static constexpr const char* name = "beta";
  template <class V>
  NDB_LANE static V of(double /*tolerance*/, V a, V b) {
    const SignedLog<V> beta = log_beta(a, b);
    const V size = times_long_exp(splat<V>(1), beta.log);
    return select(is_nan(beta.log.high), beta.log.high, size * beta.sign);
  }
};

struct Betaln : InDouble<Betaln, 2> {
  static constexpr const char* name = "betaln";
  template <class V>
  NDB_LANE static V of(double /*tolerance*/, V a, V b) {
    return log_beta(a, b).log.high;
  }
};

constexpr List<Beta, Betaln> kBeta;

}  // namespace ndb::lanes
