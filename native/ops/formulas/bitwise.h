// Logic, on truth values and on the bits of integers.
#pragma once

#include "ops/formula.h"

namespace ndb::lanes {

struct BitwiseAnd : Formula<2, Typing::bitwise> {
  static constexpr const char* name = "bitwise_and";
  template <class V>
  NDB_LANE static V apply(V a, V b) {
    return a & b;
  }
};

struct BitwiseOr : Formula<2, Typing::bitwise> {
  static constexpr const char* name = "bitwise_or";
  template <class V>
  NDB_LANE static V apply(V a, V b) {
    return a | b;
  }
};

struct BitwiseXor : Formula<2, Typing::bitwise> {
  static constexpr const char* name = "bitwise_xor";
  template <class V>
  NDB_LANE static V apply(V a, V b) {
    return a ^ b;
  }
};

struct BitwiseInvert : Formula<1, Typing::bitwise> {
  static constexpr const char* name = "bitwise_invert";
  template <class V>
  NDB_LANE static V apply(V x) {
    if constexpr (kIsBool<V>) {
      return !x;
    } else {
      return ~x;
    }
  }
};

// C leaves these counts undefined. As in NumPy, a negative one acts as a huge one.
template <class V>
NDB_LANE bool shifts_everything_out(V count) {
  return static_cast<std::make_unsigned_t<V>>(count) >= 8 * sizeof(V);
}

struct LeftShift : Formula<2, Typing::shift> {
  static constexpr const char* name = "bitwise_left_shift";
  template <class V>
  NDB_LANE static V apply(V x, V count) {
    return shifts_everything_out(count) ? V(0) : V(x << count);
  }
};

struct RightShift : Formula<2, Typing::shift> {
  static constexpr const char* name = "bitwise_right_shift";
  template <class V>
  NDB_LANE static V apply(V x, V count) {
    const V only_sign = std::is_signed_v<V> ? V(x >> (8 * sizeof(V) - 1)) : V(0);
    return shifts_everything_out(count) ? only_sign : V(x >> count);
  }
};

// The bitwise formula, once the operands have become bool.
template <class Bitwise>
struct Logical : Formula<Bitwise::kArity, Typing::logical> {
  template <class... Flags>
  NDB_LANE static bool apply(Flags... flags) {
    return Bitwise::apply(flags...);
  }
};

struct LogicalAnd : Logical<BitwiseAnd> {
  static constexpr const char* name = "logical_and";
};

struct LogicalOr : Logical<BitwiseOr> {
  static constexpr const char* name = "logical_or";
};

struct LogicalXor : Logical<BitwiseXor> {
  static constexpr const char* name = "logical_xor";
};

struct LogicalNot : Logical<BitwiseInvert> {
  static constexpr const char* name = "logical_not";
};

constexpr List<BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseInvert, LeftShift, RightShift, LogicalAnd,
               LogicalOr, LogicalXor, LogicalNot>
    kBitwise;

}  // namespace ndb::lanes
