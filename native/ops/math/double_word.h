// Sums and products that keep their rounding error.
#pragma once

#include "ops/lanes.h"

namespace ndb::lanes {

// The number high + low, where low is far the smaller.
template <class V>
struct DoubleWord {
  V high;
  V low;
};

// Exact if `larger` is a multiple of the last place of `smaller`, as it is if truly the larger.
template <class V>
NDB_LANE DoubleWord<V> ordered_sum(V larger, V smaller) {
  const V sum = larger + smaller;
  return {sum, (larger - sum) + smaller};
}

template <class V>
NDB_LANE DoubleWord<V> full_sum(V a, V b) {
  const V sum = a + b;
  const V b_share = sum - a;
  return {sum, (a - (sum - b_share)) + (b - b_share)};
}

// Two halves short enough to multiply without rounding. Unlike Veltkamp's, it cannot overflow.
template <class V>
NDB_LANE DoubleWord<V> halves(V x) {
  const V high = bit_cast<V>(bits(x) & -(1 << (kIsDouble<V> ? 27 : 12)));
  return {high, x - high};
}

template <class V>
NDB_LANE DoubleWord<V> full_product(V a, V b) {
  const V product = a * b;
  if constexpr (kHasFma) {
    return {product, fma(a, b, -product)};
  } else {
    const DoubleWord<V> x = halves(a);
    const DoubleWord<V> y = halves(b);
    return {product, x.high * y.high - product + x.high * y.low + x.low * y.high + x.low * y.low};
  }
}

template <class V>
NDB_LANE DoubleWord<V> full_product(DoubleWord<V> a, V b) {
  const DoubleWord<V> product = full_product(a.high, b);
  return {product.high, fma(a.low, b, product.low)};
}

// a * b + c where the two cancel, so the product must stay whole even on a processor without FMA.
template <class V>
NDB_LANE V cancelling_fma(V a, V b, V c) {
  if constexpr (kHasFma) {
    return fma(a, b, c);
  } else {
    const DoubleWord<V> product = full_product(a, b);
    return (product.high + c) + product.low;
  }
}

// a * b + c, where the product is at most half of c.
template <class V>
NDB_LANE DoubleWord<V> ordered_fma(V a, V b, V c) {
  const V sum = fma(a, b, c);
  return {sum, cancelling_fma(a, b, c - sum)};
}

}  // namespace ndb::lanes
