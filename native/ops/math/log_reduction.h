// Writes ln x as k ln 2 + ln(1 + f), and sums the last as an odd series in s = f / (2 + f).
#pragma once

#include "ops/math/double_word.h"
#include "ops/math/exponent.h"
#include "ops/math/polynomial.h"

namespace ndb::lanes {

template <class V>
struct LogReduction {
  V exponent;
  V f;        // exact, and most of ln(1 + f)
  V deficit;  // f - ln(1 + f)

  NDB_LANE explicit LogReduction(Factored<V> x) : exponent(x.exponent), f(x.significand - 1) {
    const V s = f / (x.significand + 1);
    const V square = s * s;
    deficit = s * fma(-square, polynomial<LogSeries>(square), f);
  }

  // Of 1 + x, for finite x above -1.
  NDB_LANE static LogReduction of_one_plus(V x, V x_low = splat<V>(-0.0)) {
    const V sum = x + 1;
    LogReduction reduced(factor(sum));
    reduced.deficit = reduced.deficit - (x - (sum - 1) + x_low) / sum;
    return reduced;
  }

  NDB_LANE V natural() const {
    return fma(exponent, term<Ln2, 0, V>(), f + fma(exponent, term<Ln2, 1, V>(), -deficit));
  }

  // `extra` plus ln(1 + f) times a constant in two parts.
  template <class Constant>
  NDB_LANE V rescaled(V extra) const {
    const V high = term<Constant, 0, V>();
    return cancelling_fma(f, high, fma(-deficit, high, fma(f, term<Constant, 1, V>(), extra)));
  }
};

// exponent ln 2 + ln((1 + s) / (1 - s)), where the true s is greater by half of `lost`.
template <class V>
NDB_LANE DoubleWord<V> long_log(V exponent, V s, V lost) {
  const DoubleWord<V> square = full_product(s, s);
  const DoubleWord<V> cube = full_product(square, s);
  const DoubleWord<V> series =
      ordered_fma(square.high, polynomial<LongLogSeries>(square.high), term<TwoThirds, 0, V>());
  const DoubleWord<V> linear = ordered_sum(exponent * term<Ln2, 0, V>(), s + s);
  const DoubleWord<V> sum = ordered_fma(cube.high, series.high, linear.high);

  V low = fma(exponent, term<Ln2, 1, V>(), fma(lost, square.high, lost) + linear.low);
  low = fma(cube.low, series.high, low);
  low = fma(cube.high, series.low + term<TwoThirds, 1, V>(), low);
  return {sum.high, sum.low + low};
}

// ln x to about ten bits more than V holds, which is what x^y loses when y ln x is largest.
template <class V>
NDB_LANE DoubleWord<V> long_log(Factored<V> x) {
  const V f = x.significand - 1;
  const V s = f / (x.significand + 1);
  // What rounding s took from the logarithm is the division's remainder over 1 + s.
  const V remainder = cancelling_fma(-s, f, f - (s + s));
  return long_log(x.exponent, s, fma(-s, remainder, remainder));
}

}  // namespace ndb::lanes
