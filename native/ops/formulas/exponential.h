// Exponentials and logarithms.
#pragma once

#include "ops/formula.h"
#include "ops/math/exp_reduction.h"
#include "ops/math/log_reduction.h"

namespace ndb::lanes {

struct Exp : Formula<1, Typing::floating> {
  static constexpr const char* name = "exp";
  template <class V>
  NDB_LANE static V apply(V x) {
    const ExpReduction<V> reduced(x);
    const V significand = 1 + (reduced.head + reduced.beyond_head());
    if (!all_exp_normal(x)) [[unlikely]] {
      return select(is_nan(x), x, scale_exponential(significand, reduced.n.value(), x));
    }
    return significand * reduced.n.power_of_two();
  }
};

struct Expm1 : Formula<1, Typing::floating> {
  static constexpr const char* name = "expm1";
  template <class V>
  NDB_LANE static V apply(V x) {
    // Below -40 the result is -1 in either dtype.
    const ExpReduction<V> reduced(at_least(x, splat<V>(-40)));
    const V scale = reduced.n.power_of_two();
    const V beyond_head = reduced.beyond_head();
    // 2^n - 1 and 2^n r can cancel, so they meet before anything is rounded.
    const DoubleWord<V> whole = ordered_sum(scale, splat<V>(-1));
    const DoubleWord<V> linear = ordered_sum(whole.high, scale * reduced.head);
    const V result = copysign(linear.high + fma(scale, beyond_head, linear.low + whole.low), x);
    const V limit = splat<V>(kExpNormalBelow<V>);
    if (!all_below(x, limit)) [[unlikely]] {
      return select(x < limit, result, Exp::apply(x));
    }
    return result;
  }
};

// `result` where x is positive and finite, and elsewhere what every logarithm of x is.
template <class V>
NDB_LANE V with_log_special_cases(V result, V x) {
  const V special = select(x == 0, -infinity<V>(), select(x < 0, not_a_number<V>(), x));
  return select((x > 0) & (x < infinity<V>()), result, special);
}

template <class Base>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): it has only static members
struct Logarithm : Formula<1, Typing::floating> {
  template <class V>
  NDB_LANE static V apply(V x) {
    const Factored<V> parts = factor(x);
    if (!all_ordinary(parts)) [[unlikely]] {
      return with_log_special_cases(Base::of(LogReduction<V>(factor_widely(x))), x);
    }
    return Base::of(LogReduction<V>(parts));
  }
};

struct Log : Logarithm<Log> {
  static constexpr const char* name = "log";
  template <class V>
  NDB_LANE static V of(LogReduction<V> x) {
    return x.natural();
  }
};

struct Log2 : Logarithm<Log2> {
  static constexpr const char* name = "log2";
  template <class V>
  NDB_LANE static V of(LogReduction<V> x) {
    return x.exponent + x.template rescaled<Log2OfE>(V{});
  }
};

struct Log10 : Logarithm<Log10> {
  static constexpr const char* name = "log10";
  template <class V>
  NDB_LANE static V of(LogReduction<V> x) {
    const V small = x.template rescaled<Log10OfE>(x.exponent * term<Log10Of2, 1, V>());
    return fma(x.exponent, term<Log10Of2, 0, V>(), small);
  }
};

struct Log1p : Formula<1, Typing::floating> {
  static constexpr const char* name = "log1p";
  template <class V>
  NDB_LANE static V apply(V x) {
    const V result = copysign(LogReduction<V>::of_one_plus(x).natural(), x);
    if (!all_ordinary(factor(x + 1))) [[unlikely]] {
      return with_log_special_cases(result, x + 1);
    }
    return result;
  }
};

// The larger operand plus a term of at most ln 2. Where a negative operand cancels that term, the
// error is within 2 ULP of the term, not of the result.
struct LogAddExp : Formula<2, Typing::floating> {
  static constexpr const char* name = "logaddexp";
  template <class V>
  NDB_LANE static V apply(V a, V b) {
    const V larger = at_least(a, b);
    const DoubleWord<V> gap = full_sum(at_most(b, a), -larger);
    const ExpReduction<V> reduced(gap);
    const DoubleWord<V> ratio = reduced.long_exp_of_r();
    const V scale = reduced.n.power_of_two();
    const V excess = LogReduction<V>::of_one_plus(ratio.high * scale, ratio.low * scale).natural();

    // Below this, ln(1 + e^gap) is e^gap, and the scaled low word would soon be subnormal.
    const V near = splat<V>(60);
    if (!all_below(-gap.high, near)) [[unlikely]] {
      const V far = scale_exponential(ratio.high, reduced.n.value(), gap.high);
      const V sum = larger + select(-gap.high < near, excess, far);
      // Equal infinities have no gap.
      const V special = select(a == b, a, not_a_number<V>());
      return select(is_nan(gap.high), special, sum);
    }
    return larger + excess;
  }
};

struct Sigmoid : Formula<1, Typing::floating> {
  static constexpr const char* name = "sigmoid";
  template <class V>
  NDB_LANE static V apply(V x) {
    // 1 + e^-x is rounded only once, because the division can double its error.
    const ExpReduction<V> reduced(-x);
    const V scale = reduced.n.power_of_two();
    const DoubleWord<V> whole = ordered_sum(scale, splat<V>(1));
    const V result = 1 / (whole.high + fma(scale, reduced.expm1_of_r(), whole.low));
    if (!all_exp_normal(x)) [[unlikely]] {
      const V saturated = select(x > 0, splat<V>(1), Exp::apply(x));
      return select(abs(x) < splat<V>(kExpNormalBelow<V>), result, saturated);
    }
    return result;
  }
};

constexpr List<Exp, Expm1, Log, Log1p, Log2, Log10, LogAddExp, Sigmoid> kExponential;

}  // namespace ndb::lanes
