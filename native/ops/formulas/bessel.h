// The modified Bessel functions of the first kind, of orders 0 and 1.
#pragma once

#include "ops/formula.h"
#include "ops/math/exp_reduction.h"
#include "ops/math/special_coefficients.h"

namespace ndb::lanes {

// A scaled one is multiplied by e^-|x|.
template <int Order, bool Scaled>
struct Bessel : Formula<1, Typing::floating> {
  using Series = std::conditional_t<Order == 0, I0Series, I1Series>;
  using Tail = std::conditional_t<Order == 0, I0Tail, I1Tail>;

  template <class V>
  NDB_LANE static V apply(V x) {
    const V size = abs(x);
    const auto near = size < 8;
    V result{};
    if (any<V>(near)) {
      const V square = size * size;
      const V first = Order == 0 ? splat<V>(1) : size * splat<V>(0.5);
      result = fma(first * square, polynomial<Series>(square), first);
    }
    const bool some_far = any<V>(!near);
    if (some_far) {
      const V r = 1 / size;
      const V excess =
          fma(r, polynomial<Tail>(r - splat<V>(0.0625)), term<RootOfInverseTwoPi, 1, V>());
      result = select(near, result, (term<RootOfInverseTwoPi, 0, V>() + excess) / sqrt(size));
    }
    if (Scaled ? any<V>(near) : some_far) {
      const V exponent = Scaled ? select(near, -size, V{}) : select(near, V{}, size);
      result = times_exp<V>(result, {exponent, V{}});
      // SciPy has NaN at the infinities.
      if constexpr (!Scaled) result = select(size < infinity<V>(), result, not_a_number<V>());
    }
    return Order == 0 ? result : copysign(result, x);
  }
};

struct I0 : Bessel<0, false> {
  static constexpr const char* name = "i0";
};

struct I1 : Bessel<1, false> {
  static constexpr const char* name = "i1";
};

struct I0e : Bessel<0, true> {
  static constexpr const char* name = "i0e";
};

struct I1e : Bessel<1, true> {
  static constexpr const char* name = "i1e";
};

constexpr List<I0, I1, I0e, I1e> kBessel;

}  // namespace ndb::lanes
