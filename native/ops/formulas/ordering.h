// Comparing and choosing.
#pragma once

#include "ops/formula.h"

namespace ndb::lanes {

struct Equal : Formula<2, Typing::comparison> {
  static constexpr const char* name = "equal";
  template <class V>
  NDB_LANE static Mask<V> apply(V a, V b) {
    return a == b;
  }
};

struct NotEqual : Formula<2, Typing::comparison> {
  static constexpr const char* name = "not_equal";
  template <class V>
  NDB_LANE static Mask<V> apply(V a, V b) {
    return a != b;
  }
};

struct Less : Formula<2, Typing::comparison> {
  static constexpr const char* name = "less";
  template <class V>
  NDB_LANE static Mask<V> apply(V a, V b) {
    return a < b;
  }
};

struct LessEqual : Formula<2, Typing::comparison> {
  static constexpr const char* name = "less_equal";
  template <class V>
  NDB_LANE static Mask<V> apply(V a, V b) {
    return a <= b;
  }
};

struct Greater : Formula<2, Typing::comparison> {
  static constexpr const char* name = "greater";
  template <class V>
  NDB_LANE static Mask<V> apply(V a, V b) {
    return a > b;
  }
};

struct GreaterEqual : Formula<2, Typing::comparison> {
  static constexpr const char* name = "greater_equal";
  template <class V>
  NDB_LANE static Mask<V> apply(V a, V b) {
    return a >= b;
  }
};

// IEEE 754's maximum: NaN wins and -0 is below +0, so the operands' order never matters.
struct Maximum : Formula<2, Typing::any> {
  static constexpr const char* name = "maximum";
  template <class V>
  NDB_LANE static V apply(V a, V b) {
    const V larger = select(a > b, a, b);
    if constexpr (kIsFloat<V>) {
      return select(is_nan(a), a, select(a == b, bit_cast<V>(bits(a) & bits(b)), larger));
    } else {
      return larger;
    }
  }
};

struct Minimum : Formula<2, Typing::any> {
  static constexpr const char* name = "minimum";
  template <class V>
  NDB_LANE static V apply(V a, V b) {
    const V smaller = select(a < b, a, b);
    if constexpr (kIsFloat<V>) {
      return select(is_nan(a), a, select(a == b, bit_cast<V>(bits(a) | bits(b)), smaller));
    } else {
      return smaller;
    }
  }
};

struct Clip : Formula<3, Typing::any> {
  static constexpr const char* name = "clip";
  template <class V>
  NDB_LANE static V apply(V x, V low, V high) {
    return Minimum::apply(Maximum::apply(x, low), high);
  }
};

struct Where : Formula<3, Typing::selection> {
  static constexpr const char* name = "where";
  template <class V>
  NDB_LANE static V apply(Mask<V> condition, V a, V b) {
    return select(condition, a, b);
  }
};

constexpr List<Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, Maximum, Minimum, Clip,
               Where>
    kOrdering;

}  // namespace ndb::lanes
