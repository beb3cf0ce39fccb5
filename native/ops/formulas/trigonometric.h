// Sine, cosine and tangent.
#pragma once

#include "ops/formula.h"
#include "ops/math/angle_reduction.h"

namespace ndb::lanes {

// Reduces |x| by the cheapest method that is accurate for it, then calls Function::of.
template <class Function>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): it has only static members
struct Periodic : Formula<1, Typing::floating> {
  struct Moderate {
    template <class V>
    NDB_LANE static V apply(V size) {
      const ReducedAngle<V> angle = reduce_moderate_angle(size);
      return Function::of(angle.quarters, angle.r);
    }
  };

  struct Huge {
    template <class T>
    NDB_LANE static T apply(T size) {
      if (!(size >= kModerateAngle<double> && size < infinity<T>())) return not_a_number<T>();
      const ReducedAngle<double> angle = reduce_huge_angle(size);
      return static_cast<T>(Function::of(angle.quarters, angle.r));
    }
  };

  template <class V>
  NDB_LANE static V apply(V x) {
    const V size = abs(x);
    V result = Moderate::apply(size);
    if (!all_below(size, splat<V>(kModerateAngle<V>))) [[unlikely]] {
      if constexpr (!kIsDouble<V>) {
        result = select(size < splat<V>(kModerateAngle<V>), result, in_double<Moderate>(size));
      }
      const V huge = splat<V>(kModerateAngle<double>);
      if (!all_below(size, huge)) result = select(size < huge, result, each_lane<Huge>(size));
    }
    return Function::kOdd ? flip_sign(result, x) : result;
  }

 protected:
  template <class V>
  NDB_LANE static V sine(DoubleWord<V> r) {
    const V square = r.high * r.high;
    return r.high + fma(r.high * square, polynomial<SinSeries>(square), r.low);
  }

  template <class V>
  NDB_LANE static V cosine(DoubleWord<V> r) {
    const V square = r.high * r.high;
    return 1 + fma(square, polynomial<CosSeries>(square), -r.high * r.low);
  }

  // A float whose sign is the given bit of `quarters`.
  template <int Bit, class V>
  NDB_LANE static V as_sign(UnsignedBits<V> quarters) {
    return bit_cast<V>(quarters << (8 * sizeof(Element<V>) - 1 - Bit));
  }

  // Compared as floats, since SSE2 cannot compare 64-bit integers.
  template <class V>
  NDB_LANE static Mask<V> is_odd(UnsignedBits<V> quarters) {
    return flip_sign(splat<V>(1), as_sign<0, V>(quarters)) < 0;
  }
};

struct Sin : Periodic<Sin> {
  static constexpr const char* name = "sin";
  static constexpr bool kOdd = true;
  template <class V>
  NDB_LANE static V of(UnsignedBits<V> quarters, DoubleWord<V> r) {
    const V value = select(is_odd<V>(quarters), cosine(r), sine(r));
    return flip_sign(value, as_sign<1, V>(quarters));
  }
};

struct Cos : Periodic<Cos> {
  static constexpr const char* name = "cos";
  static constexpr bool kOdd = false;
  template <class V>
  NDB_LANE static V of(UnsignedBits<V> quarters, DoubleWord<V> r) {
    return Sin::of(quarters + 1, r);
  }
};

struct Tan : Periodic<Tan> {
  static constexpr const char* name = "tan";
  static constexpr bool kOdd = true;
  template <class V>
  NDB_LANE static V of(UnsignedBits<V> quarters, DoubleWord<V> r) {
    const auto odd = is_odd<V>(quarters);
    const V sin = sine(r);
    const V cos = cosine(r);
    return select(odd, -cos, sin) / select(odd, sin, cos);
  }
};

constexpr List<Sin, Cos, Tan> kTrigonometric;

}  // namespace ndb::lanes
