// The sine that reflects the gamma function and its relatives to negative arguments.
#pragma once

#include "ops/math/out_of_line.h"
#include "ops/math/polynomial.h"
#include "ops/math/special_coefficients.h"

namespace ndb::lanes {

template <class V>
NDB_LANE Mask<V> is_odd(V whole) {
  const V half = whole * splat<V>(0.5);
  return round(half) != half;
}

// sin(pi (x + low)) / pi. It is exactly 0 at whole numbers.
template <class V>
NDB_OUT_OF_LINE V sin_pi_over_pi(V x, V low = V{}) {
  const V whole = round(x);
  const V r = (x - whole) + low;
  const V size = fma(r * (r * r), polynomial<SinPiSeries>(r * r), r);
  return select(is_odd(whole), -size, size);
}

}  // namespace ndb::lanes
