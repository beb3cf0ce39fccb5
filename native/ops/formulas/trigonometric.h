// Sine, cosine and tangent.
#pragma once

#include "ops/formula.h"
#include "ops/math/angle_reduction.h"

namespace ndb::lanes {

// Reduces |x| by the cheapest method that is accurate for it, then calls Function::of.
template <class Function>
struct Periodic : Formula<1, Typing::floating> {
  struct Moderate {
    template <class V>
    NDB_LANE static V apply(V size) {
      return Function::of(reduce_moderate_angle(size));
    }
  };

  struct Huge {
    template <class T>
    NDB_LANE static T apply(T size) {
      if (!(size >= kModerateAngle<double> && size < infinity<T>())) return not_a_number<T>();
      return static_cast<T>(Function::of(reduce_huge_angle(size)));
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
  NDB_LANE static V of(ReducedAngle<V> x) {
    const V value = select(is_odd<V>(x.quarters), cosine(x.r), sine(x.r));
    return flip_sign(value, as_sign<1, V>(x.quarters));
  }
};

struct Cos : Periodic<Cos> {
  static constexpr const char* name = "cos";
  static constexpr bool kOdd = false;
  template <class V>
  NDB_LANE static V of(ReducedAngle<V> x) {
    return Sin::of<V>({x.quarters + 1, x.r});
  }
};

struct Tan : Periodic<Tan> {
  static constexpr const char* name = "tan";
  static constexpr bool kOdd = true;
  template <class V>
  NDB_LANE static V of(ReducedAngle<V> x) {
    const auto odd = is_odd<V>(x.quarters);
    const V sin = sine(x.r);
    const V cos = cosine(x.r);
    return select(odd, -cos, sin) / select(odd, sin, cos);
  }
};

constexpr List<Sin, Cos, Tan> kTrigonometric;

}  // namespace ndb::lanes
