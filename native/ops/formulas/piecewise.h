// Formulas that choose between cases.
#pragma once

#include "ops/formulas/ordering.h"

namespace ndb::lanes {

// Maximum or Minimum, where a number wins over NaN.
template <class Extreme>
struct SkippingNan : Formula<2, Typing::any> {
  using OnIntegers = Extreme;

  template <class V>
  NDB_LANE static V apply(V a, V b) {
    if constexpr (kIsFloat<V>) {
      return select(is_nan(b), a, Extreme::apply(select(is_nan(a), b, a), b));
    } else {
      return Extreme::apply(a, b);
    }
  }
};

struct Fmax : SkippingNan<Maximum> {
  static constexpr const char* name = "fmax";
};

struct Fmin : SkippingNan<Minimum> {
  static constexpr const char* name = "fmin";
};

struct Heaviside : Formula<2, Typing::floating> {
  static constexpr const char* name = "heaviside";
  template <class V>
  NDB_LANE static V apply(V x, V at_zero) {
    return select(x == 0, at_zero, select(x > 0, splat<V>(1), select(x < 0, V{}, x)));
  }
};

constexpr List<Fmax, Fmin, Heaviside> kPiecewise;

}  // namespace ndb::lanes
