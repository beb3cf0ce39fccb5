// Powers and roots.
#pragma once

#include "ops/formula.h"
#include "ops/math/exp_reduction.h"
#include "ops/math/log_reduction.h"

namespace ndb::lanes {

// x^y for positive finite x. It is within half an ULP before its last rounding, so a result that
// can be represented comes out exact.
struct PositivePower {
  struct WidenedSingle {
    template <class V>
    NDB_LANE static V apply(V x, V y) {
      const Factored<V> parts = factor(x);
      const V s = (parts.significand - 1) / (parts.significand + 1);
      const V log2 = fma(s, polynomial<ShortLog2Series>(s * s), parts.exponent);
      const V exponent = at_least(at_most(y * log2, splat<V>(200)), splat<V>(-200));
      const auto n = Whole<V>::nearest(exponent);
      const V r = exponent - n.value();
      return fma(r, polynomial<ShortExp2Series>(r), splat<V>(1)) * n.power_of_two();
    }
  };

  template <class V>
  NDB_LANE static V apply(V x, V y) {
    if constexpr (kIsDouble<V>) {
      const DoubleWord<V> exponent = full_product(long_log(factor_widely(x)), y);
      const ExpReduction<V> reduced(exponent);
      const V significand = reduced.long_exp_of_r().high;
      if (!all_exp_normal(exponent.high)) [[unlikely]] {
        return scale_exponential(significand, reduced.n.value(), exponent.high);
      }
      return significand * reduced.n.power_of_two();
    } else {
      return in_double<WidenedSingle>(x, y);
    }
  }
};

struct Pow : Formula<2, Typing::counting> {
  static constexpr const char* name = "pow";
  static constexpr const char* refusal = "integers cannot be raised to negative integer powers";

  template <class V>
  NDB_LANE static bool refuses(V /*base*/, V exponent) {
    if constexpr (!kIsFloat<V> && std::is_signed_v<V>) {
      return exponent < 0;
    } else {
      return false;
    }
  }

  template <class V>
  NDB_LANE static V apply(V x, V y) {
    if constexpr (kIsFloat<V>) {
      if (!any<V>(y != 2)) return x * x;
      const V size = PositivePower::apply(abs(x), y);
      const auto ordinary = (x > 0) & (x < infinity<V>()) & (abs(y) < infinity<V>()) & (y != 2);
      return any<V>(!ordinary) ? with_special_cases(size, x, y) : size;
    } else {
      uint64_t result = 1;
      auto square = static_cast<uint64_t>(x);
      for (auto rest = static_cast<uint64_t>(y); rest != 0; rest >>= 1) {
        if ((rest & 1) != 0) result *= square;
        square *= square;
      }
      return static_cast<V>(result);
    }
  }

 private:
  template <class V>
  NDB_LANE static V with_special_cases(V size, V x, V y) {
    const V one = splat<V>(1);
    const V base = abs(x);
    const auto extreme_base = (base == 0) | (base == infinity<V>());
    const V limit = select((base < 1) ^ (y < 0), V{}, infinity<V>());
    V result = select(extreme_base | (abs(y) == infinity<V>()), limit, size);
    result = select(base == 1, one, result);

    const V half = y * splat<V>(0.5);
    const auto whole = round(y) == y;
    result = select(whole & (round(half) != half), copysign(result, x), result);
    const auto undefined = ((x < 0) & !whole & !extreme_base) | is_nan(x) | is_nan(y);
    result = select(undefined, not_a_number<V>(), result);
    return select((x == 1) | (y == 0), one, select(y == 2, x * x, result));
  }
};

struct Rsqrt : Formula<1, Typing::floating> {
  static constexpr const char* name = "rsqrt";
  template <class V>
  NDB_LANE static V apply(V x) {
    return 1 / sqrt(x);
  }
};

struct Hypot : Formula<2, Typing::floating> {
  static constexpr const char* name = "hypot";
  template <class V>
  NDB_LANE static V apply(V x, V y) {
    constexpr Element<V> kSafe = kIsDouble<V> ? 0x1p400 : 0x1p50;
    constexpr Element<V> kScale = kIsDouble<V> ? 0x1p700 : 0x1p100;
    const V larger = at_least(abs(x), abs(y));
    const V smaller = at_most(abs(y), abs(x));

    // Scaling by a power of two keeps the squares in range.
    const auto huge = larger > splat<V>(kSafe);
    const auto tiny = larger < splat<V>(1 / kSafe);
    const V up = splat<V>(kScale);
    const V down = splat<V>(1 / kScale);
    const V scale = select(huge, down, select(tiny, up, splat<V>(1)));
    const V unscale = select(huge, up, select(tiny, down, splat<V>(1)));
    const V a = larger * scale;
    const V b = smaller * scale;
    const V length = sqrt(fma(a, a, b * b)) * unscale;
    return select((larger == infinity<V>()) | (smaller == infinity<V>()), infinity<V>(), length);
  }
};

constexpr List<Pow, Rsqrt, Hypot> kPower;

}  // namespace ndb::lanes
