// Inverse sine, cosine and tangent.
#pragma once

#include "ops/formula.h"
#include "ops/math/double_word.h"
#include "ops/math/polynomial.h"

namespace ndb::lanes {

// The angle quarters * pi / 2 + t + cubic, kept in parts so that reflecting it rounds nothing.
template <class V>
struct Arc {
  V quarters;
  V t;
  V cubic;

  NDB_LANE V radians() const {
    return cancelling_fma(quarters, term<HalfPi, 0, V>(), t) +
           fma(quarters, term<HalfPi, 1, V>(), cubic);
  }

  // `total` quarter turns less this angle.
  NDB_LANE Arc taken_from(int total) const { return {splat<V>(total) - quarters, -t, -cubic}; }

  NDB_LANE Arc taken_from_where(Mask<V> mask, int total) const {
    const Arc other = taken_from(total);
    return {select(mask, other.quarters, quarters), select(mask, other.t, t),
            select(mask, other.cubic, cubic)};
  }
};

// For x from zero to one. Above 1/2 it uses asin x = pi / 2 - 2 asin sqrt((1 - x) / 2).
template <class V>
NDB_LANE Arc<V> arcsine(V x) {
  const V half = splat<V>(0.5);
  const auto steep = x > half;
  const V square = select(steep, fma(x, -half, half), x * x);
  const V t = select(steep, -2 * sqrt(square), x);
  return {select(steep, splat<V>(1), V{}), t, t * square * polynomial<AsinSeries>(square)};
}

// atan(rise / run) for 0 <= rise <= 1 <= run. Above 1/2 it is measured from pi / 4.
template <class V>
NDB_LANE Arc<V> arctangent(V rise, V run) {
  const auto steep = rise + rise > run;
  const V t = select(steep, rise - run, rise) / select(steep, rise + run, run);
  const V square = t * t;
  return {select(steep, splat<V>(0.5), V{}), t, t * square * polynomial<AtanSeries>(square)};
}

struct Asin : Formula<1, Typing::floating> {
  static constexpr const char* name = "asin";
  template <class V>
  NDB_LANE static V apply(V x) {
    return copysign(arcsine(abs(x)).radians(), x);
  }
};

struct Acos : Formula<1, Typing::floating> {
  static constexpr const char* name = "acos";
  template <class V>
  NDB_LANE static V apply(V x) {
    // `abs` only settles the sign of NaN, on which processors differ.
    return abs(arcsine(abs(x)).taken_from(1).taken_from_where(x < 0, 2).radians());
  }
};

struct Atan : Formula<1, Typing::floating> {
  static constexpr const char* name = "atan";
  template <class V>
  NDB_LANE static V apply(V x) {
    const V size = abs(x);
    const V one = splat<V>(1);
    const Arc<V> arc = arctangent(at_most(size, one), at_least(size, one));
    return copysign(arc.taken_from_where(size > one, 1).radians(), x);
  }
};

struct Atan2 : Formula<2, Typing::floating> {
  static constexpr const char* name = "atan2";
  template <class V>
  NDB_LANE static V apply(V y, V x) {
    const V rise = abs(y);
    const V run = abs(x);
    const V one = splat<V>(1);
    // Two zeros lie on the axis, and two infinities on the diagonal.
    const V tied = select(rise == 0, V{}, one);
    const V slope = select(rise == run, tied, at_most(rise, run) / at_least(run, rise));
    const Arc<V> acute = arctangent(slope, one).taken_from_where(rise > run, 1);
    return copysign(acute.taken_from_where(copysign(one, x) < 0, 2).radians(), y);
  }
};

constexpr List<Asin, Acos, Atan, Atan2> kInverseTrigonometric;

}  // namespace ndb::lanes
