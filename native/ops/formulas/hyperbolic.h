// Hyperbolic functions and their inverses.
#pragma once

#include "ops/formula.h"
#include "ops/math/exp_reduction.h"
#include "ops/math/log_reduction.h"

namespace ndb::lanes {

// (e^x + Sign e^-x) / 2 for x >= 0, by the addition theorem on n ln 2 and r.
template <int Sign, class V>
NDB_LANE V mean_of_exponentials(V x) {
  const ExpReduction<V> reduced(x);
  const V square = reduced.r * reduced.r;
  const V cosh_less_one = square * horner<ExpSeries, 0, 2>(square);
  const V sinh = fma(reduced.r * square, horner<ExpSeries, 1, 2>(square), reduced.r);
  const V rising = reduced.n.power_of_two();
  const V falling = Sign * reduced.n.power_of_half();
  const V whole = rising + falling;
  const V result = (whole + fma(rising - falling, sinh, whole * cosh_less_one)) * splat<V>(0.5);

  const V limit = splat<V>(kExpNormalBelow<V>);
  if (!all_below(x, limit)) [[unlikely]] {
    const V large = scale_exponential(1 + (sinh + cosh_less_one), reduced.n.value() - 1, x);
    return select(x < limit, result, select(is_nan(x), x, large));
  }
  return result;
}

struct Sinh : Formula<1, Typing::floating> {
  static constexpr const char* name = "sinh";
  template <class V>
  NDB_LANE static V apply(V x) {
    return flip_sign(mean_of_exponentials<-1>(abs(x)), x);
  }
};

struct Cosh : Formula<1, Typing::floating> {
  static constexpr const char* name = "cosh";
  template <class V>
  NDB_LANE static V apply(V x) {
    return mean_of_exponentials<1>(abs(x));
  }
};

// With |x| = n ln(2) / 2 + r and c = r coth r, e^2|x| is 2^n (c + r) / (c - r). That fraction
// shares its division with tanh's own, and the series of c is half as long as that of e^r.
struct Tanh : Formula<1, Typing::floating> {
  static constexpr const char* name = "tanh";
  template <class V>
  NDB_LANE static V apply(V x) {
    const V size = at_most(abs(x), splat<V>(20));
    const auto n = Whole<V>::nearest_product(size, splat<V>(2 / M_LN2));
    const V r = fma(n.value(), splat<V>(-M_LN2 / 2), size);
    const V square = r * r;
    const V c = fma(square, polynomial<CothSeries>(square), splat<V>(1));
    const V growth = fma(n.power_of_two(), splat<V>(0.5), splat<V>(-0.5));
    return copysign(fma(growth, c + r, r) / fma(growth, c + r, c), x);
  }
};

// ln(1 + excess), where 1 + excess is x + sqrt(x^2 +- 1) unless squaring x overflowed.
template <class V>
NDB_LANE V hyperbolic_area(V x, V excess) {
  const auto huge = x > splat<V>(0x1p60);
  auto reduced = LogReduction<V>::of_one_plus(select(huge, x, excess));
  reduced.exponent = select(huge, reduced.exponent + 1, reduced.exponent);
  return select(x < infinity<V>(), reduced.natural(), x);
}

struct Asinh : Formula<1, Typing::floating> {
  static constexpr const char* name = "asinh";
  template <class V>
  NDB_LANE static V apply(V x) {
    const V size = abs(x);
    const V excess = size + x * x / (1 + sqrt(fma(x, x, splat<V>(1))));
    return copysign(hyperbolic_area(size, excess), x);
  }
};

struct Acosh : Formula<1, Typing::floating> {
  static constexpr const char* name = "acosh";
  template <class V>
  NDB_LANE static V apply(V x) {
    const V above = x - 1;
    const V excess = above + sqrt(fma(above, above, above + above));
    return select(x >= 1, hyperbolic_area(x, excess), not_a_number<V>());
  }
};

struct Atanh : Formula<1, Typing::floating> {
  static constexpr const char* name = "atanh";
  template <class V>
  NDB_LANE static V apply(V x) {
    const V size = abs(x);
    const V twice = LogReduction<V>::of_one_plus((size + size) / (1 - size)).natural();
    const V special = select(size == 1, infinity<V>(), not_a_number<V>());
    return copysign(select(size < 1, twice * splat<V>(0.5), special), x);
  }
};

constexpr List<Sinh, Cosh, Tanh, Asinh, Acosh, Atanh> kHyperbolic;

}  // namespace ndb::lanes
