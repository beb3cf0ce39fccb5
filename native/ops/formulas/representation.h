// What a float's representation says: its class, its sign and its neighbours.
#pragma once

#include "ops/formula.h"
#include "ops/math/exponent.h"

namespace ndb::lanes {

struct IsNan : Formula<1, Typing::predicate> {
  static constexpr const char* name = "isnan";
  template <class V>
  NDB_LANE static Mask<V> apply(V x) {
    return is_nan(x);
  }
};

struct IsInf : Formula<1, Typing::predicate> {
  static constexpr const char* name = "isinf";
  template <class V>
  NDB_LANE static Mask<V> apply(V x) {
    return abs(x) == infinity<V>();
  }
};

struct IsFinite : Formula<1, Typing::predicate> {
  static constexpr const char* name = "isfinite";
  template <class V>
  NDB_LANE static Mask<V> apply(V x) {
    return abs(x) < infinity<V>();
  }
};

struct SignBit : Formula<1, Typing::predicate> {
  static constexpr const char* name = "signbit";
  template <class V>
  NDB_LANE static Mask<V> apply(V x) {
    return copysign(splat<V>(1), x) < 0;
  }
};

struct CopySign : Formula<2, Typing::floating> {
  static constexpr const char* name = "copysign";
  template <class V>
  NDB_LANE static V apply(V magnitude, V sign) {
    return copysign(magnitude, sign);
  }
};

// Floats of one sign are ordered by size as their bits are.
struct NextAfter : Formula<2, Typing::floating> {
  static constexpr const char* name = "nextafter";
  template <class V>
  NDB_LANE static V apply(V x, V target) {
    const V larger = bit_cast<V>(unsigned_bits(x) + 1);
    const V smaller = bit_cast<V>(unsigned_bits(x) - 1);
    const V neighbour = select((x < target) ^ (x < 0), larger, smaller);
    const V next = select(x == 0, copysign(larger, target), neighbour);
    return select(is_nan(x), x, select((x == target) | is_nan(target), target, next));
  }
};

struct ReplaceSpecials : Formula<4, Typing::floating> {
  static constexpr const char* name = "replace_specials";
  template <class V>
  NDB_LANE static V apply(V x, V for_nan, V high, V low) {
    const V numbers = select(is_nan(x), for_nan, x);
    return select(x == -infinity<V>(), low, select(x == infinity<V>(), high, numbers));
  }
};

constexpr List<IsNan, IsInf, IsFinite, SignBit, CopySign, NextAfter, ReplaceSpecials>
    kRepresentation;

}  // namespace ndb::lanes
