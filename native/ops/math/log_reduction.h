// ln(1 + f) for 1 + f between sqrt(1/2) and sqrt(2), as the odd series in s = f / (2 + f).
#pragma once

#include "ops/math/double_word.h"
#include "ops/math/exponent.h"
#include "ops/math/polynomial.h"

namespace ndb::lanes {

// ln x to about eleven bits more than V holds.
template <class V>
NDB_LANE DoubleWord<V> long_log(Factored<V> x) {
  const V f = x.significand - 1;
  const V s = f / (x.significand + 1);
  const V twice = s + s;
  const DoubleWord<V> square = full_product(s, s);

  // What rounding s took from the logarithm is the division's remainder over 1 + s.
  const V remainder = cancelling_fma(-s, f, f - twice);
  const V lost = fma(-s, remainder, remainder);

  const V higher = square.high * polynomial<LongLogSeries>(square.high);
  DoubleWord<V> series = ordered_sum(term<TwoThirds, 0, V>(), higher);
  series.low += term<TwoThirds, 1, V>();
  const DoubleWord<V> cubic = full_product(full_product(square, s), series);

  const DoubleWord<V> linear = ordered_sum(x.exponent * term<Ln2, 0, V>(), twice);
  const DoubleWord<V> sum = ordered_sum(linear.high, cubic.high);
  const V small = fma(x.exponent, term<Ln2, 1, V>(), fma(lost, square.high, lost));
  return {sum.high, sum.low + (cubic.low + (linear.low + small))};
}

}  // namespace ndb::lanes
