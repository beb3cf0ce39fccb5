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
    const V significand = reduced.expm1_of_r() + 1;
    if (any<V>(!(abs(x) < splat<V>(kExpNormalBelow<V>)))) [[unlikely]] {
      return select(is_nan(x), x, scale_exponential(significand, reduced.n.value(), x));
    }
    return significand * reduced.n.power_of_two();
  }
};

constexpr List<Exp> kExponential;

}  // namespace ndb::lanes
