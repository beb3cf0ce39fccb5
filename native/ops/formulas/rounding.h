// Rounding to whole numbers, which leaves integers as they are.
#pragma once

#include "ops/formula.h"
#include "ops/math/exponent.h"

namespace ndb::lanes {

template <class Direction>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): it has only static members
struct Rounding : Formula<1, Typing::any> {
  template <class V>
  NDB_LANE static V apply(V x) {
    if constexpr (kIsFloat<V>) {
      return Direction::of_float(x);
    } else {
      return x;
    }
  }
};

struct Floor : Rounding<Floor> {
  static constexpr const char* name = "floor";
  template <class V>
  NDB_LANE static V of_float(V x) {
    return floor(x);
  }
};

struct Ceil : Rounding<Ceil> {
  static constexpr const char* name = "ceil";
  template <class V>
  NDB_LANE static V of_float(V x) {
    return -floor(-x);
  }
};

struct Trunc : Rounding<Trunc> {
  static constexpr const char* name = "trunc";
  template <class V>
  NDB_LANE static V of_float(V x) {
    return copysign(floor(abs(x)), x);
  }
};

struct Round : Rounding<Round> {
  static constexpr const char* name = "round";
  template <class V>
  NDB_LANE static V of_float(V x) {
    return round(x);
  }
};

// To a multiple of 1 / scale. A value too large to scale has no such fraction.
struct RoundScaled : Formula<2, Typing::floating> {
  static constexpr const char* name = "round_scaled";
  template <class V>
  NDB_LANE static V apply(V x, V scale) {
    const V scaled = x * scale;
    return select(abs(scaled) < infinity<V>(), round(scaled) / scale, x);
  }
};

constexpr List<Floor, Ceil, Trunc, Round, RoundScaled> kRounding;

}  // namespace ndb::lanes
