// Arithmetic. Integers wrap, and integer division by zero gives zero, as in NumPy.
#pragma once

#include "ops/formula.h"

namespace ndb::lanes {

struct Add : Formula<2, Typing::any> {
  static constexpr const char* name = "add";
  template <class V>
  NDB_LANE static V apply(V a, V b) {
    return a + b;
  }
};

struct Subtract : Formula<2, Typing::numeric> {
  static constexpr const char* name = "subtract";
  template <class V>
  NDB_LANE static V apply(V a, V b) {
    return a - b;
  }
};

struct Multiply : Formula<2, Typing::any> {
  static constexpr const char* name = "multiply";
  template <class V>
  NDB_LANE static V apply(V a, V b) {
    if constexpr (kIsBool<V>) {
      return a && b;
    } else {
      return a * b;
    }
  }
};

struct Divide : Formula<2, Typing::quotient> {
  static constexpr const char* name = "divide";
  template <class V>
  NDB_LANE static V apply(V a, V b) {
    return a / b;
  }
};

// The remainder of truncating division, which has the dividend's sign and is always exact.
struct TruncatedRemainder : Formula<2, Typing::counting> {
  static constexpr const char* name = "fmod";

  struct OneLane {
    NDB_LANE static float apply(float a, float b) { return ::fmodf(a, b); }
    NDB_LANE static double apply(double a, double b) { return ::fmod(a, b); }
  };

  template <class V>
  NDB_LANE static V apply(V a, V b) {
    if constexpr (!kIsFloat<V>) {
      // The most negative integer over -1 traps, and every remainder by -1 is zero.
      return b == 0 || (std::is_signed_v<V> && b == V(-1)) ? V(0) : V(a % b);
    } else {
      if constexpr (kHasFma) {
        // While the quotient is a small integer, rounding can only make it one too large.
        const V quotient = floor(abs(a / b));
        const V rest = fma(-quotient, abs(b), abs(a));
        const V exact_below = splat<V>(kIsDouble<V> ? 0x1p52 : 0x1p23);
        if (!any<V>(!((quotient < exact_below) & (rest < infinity<V>())))) {
          return copysign(select(rest < 0, rest + abs(b), rest), a);
        }
      }
      return each_lane<OneLane>(a, b);
    }
  }

  // Whether flooring and truncating division differ.
  template <class V>
  NDB_LANE static Mask<V> crosses_zero(V rest, V b) {
    if constexpr (std::is_unsigned_v<V>) {
      return false;
    } else {
      return ((rest < V{}) & (b > V{})) | ((rest > V{}) & (b < V{}));
    }
  }
};

struct Remainder : Formula<2, Typing::counting> {
  static constexpr const char* name = "remainder";
  template <class V>
  NDB_LANE static V apply(V a, V b) {
    const V rest = TruncatedRemainder::apply(a, b);
    const V floored = select<V>(TruncatedRemainder::crosses_zero(rest, b), rest + b, rest);
    if constexpr (kIsFloat<V>) {
      return copysign(floored, b);
    } else {
      return floored;
    }
  }
};

struct FloorDivide : Formula<2, Typing::counting> {
  static constexpr const char* name = "floor_divide";
  template <class V>
  NDB_LANE static V apply(V a, V b) {
    const V rest = TruncatedRemainder::apply(a, b);
    const auto one_less = TruncatedRemainder::crosses_zero(rest, b);
    if constexpr (kIsFloat<V>) {
      // floor(a / b) would be wrong where the division rounds up to an integer, as 1 / 0.1 does.
      const V plain = a / b;
      const V near = (a - rest) / b - select(one_less, splat<V>(1), V{});
      const V below = floor(near);
      const V whole = select(near - below > splat<V>(0.5), below + 1, below);
      return select(b == 0, plain, copysign(whole, plain));
    } else {
      if (b == 0) return 0;
      if (std::is_signed_v<V> && b == V(-1)) return V(0) - a;
      return a / b - V(one_less);
    }
  }
};

struct Positive : Formula<1, Typing::numeric> {
  static constexpr const char* name = "positive";
  template <class V>
  NDB_LANE static V apply(V x) {
    return x;
  }
};

struct Negative : Formula<1, Typing::numeric> {
  static constexpr const char* name = "negative";
  template <class V>
  NDB_LANE static V apply(V x) {
    return -x;
  }
};

struct Abs : Formula<1, Typing::any> {
  static constexpr const char* name = "abs";
  template <class V>
  NDB_LANE static V apply(V x) {
    if constexpr (kIsFloat<V>) {
      return abs(x);
    } else if constexpr (std::is_signed_v<V>) {
      return x < 0 ? V(-x) : x;
    } else {
      return x;
    }
  }
};

struct Sign : Formula<1, Typing::numeric> {
  static constexpr const char* name = "sign";
  template <class V>
  NDB_LANE static V apply(V x) {
    if constexpr (kIsFloat<V>) {
      return select(is_nan(x), x, select(x == 0, V{}, copysign(splat<V>(1), x)));
    } else if constexpr (std::is_signed_v<V>) {
      return x < 0 ? V(-1) : V(x != 0);
    } else {
      return x != 0;
    }
  }
};

struct Square : Formula<1, Typing::counting> {
  static constexpr const char* name = "square";
  template <class V>
  NDB_LANE static V apply(V x) {
    return x * x;
  }
};

struct Reciprocal : Formula<1, Typing::quotient> {
  static constexpr const char* name = "reciprocal";
  template <class V>
  NDB_LANE static V apply(V x) {
    return 1 / x;
  }
};

// Rounded once even on a processor without the instruction, since that is all it is asked for.
struct FusedMultiplyAdd : Formula<3, Typing::numeric> {
  static constexpr const char* name = "fma";

  struct OneLane {
    NDB_LANE static float apply(float a, float b, float c) { return ::fmaf(a, b, c); }
    NDB_LANE static double apply(double a, double b, double c) { return ::fma(a, b, c); }
  };

  template <class V>
  NDB_LANE static V apply(V a, V b, V c) {
    if constexpr (kIsFloat<V> && !kHasFma) {
      return each_lane<OneLane>(a, b, c);
    } else {
      return fma(a, b, c);
    }
  }
};

struct Sqrt : Formula<1, Typing::floating> {
  static constexpr const char* name = "sqrt";
  template <class V>
  NDB_LANE static V apply(V x) {
    return sqrt(x);
  }
};

// Batch norm at inference, where `scale` already holds the division by the standard deviation.
struct Normalize : Formula<4, Typing::floating> {
  static constexpr const char* name = "normalize";
  template <class V>
  NDB_LANE static V apply(V x, V mean, V scale, V shift) {
    return fma(x - mean, scale, shift);
  }
};

constexpr List<Add, Subtract, Multiply, Divide, TruncatedRemainder, Remainder, FloorDivide,
               Positive, Negative, Abs, Sign, Square, Reciprocal, FusedMultiplyAdd, Sqrt, Normalize>
    kArithmetic;

}  // namespace ndb::lanes
