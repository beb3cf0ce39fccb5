// Powers and roots.
#pragma once

#include "ops/formula.h"
#include "ops/math/exp_reduction.h"
#include "ops/math/log_reduction.h"

namespace ndb::lanes {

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
      return of_floats(x, y);
    } else {
      uint64_t result = 1;
      // Bits above those of V never reach the result.
      using Unsigned = std::make_unsigned_t<V>;
      uint64_t square = static_cast<Unsigned>(x);
      for (auto rest = static_cast<Unsigned>(y); rest != 0; rest >>= 1) {
        if ((rest & 1) != 0) result *= square;
        square *= square;
      }
      return static_cast<V>(result);
    }
  }

  // What `apply` does for one of the simple exponents.
  template <class V>
  NDB_LANE static V simple_power(V x, Element<V> y) {
    if (y == 2) return x * x;
    if (y == 3 || y == 4) {
      // What the square's rounding lost is put back, so that the result is rounded only once.
      const V square = x * x;
      const V lost = fma(x, x, -square);
      const V factor = y == 3 ? x : square;
      const V rough = square * factor;
      const V exact = fma(square, factor, lost * (y == 3 ? x : square + square));
      return select(abs(rough) < infinity<V>(), exact, rough);
    }
    if (y == -2) {
      // Likewise what the reciprocal's rounding lost.
      const V inverse = 1 / x;
      const V lost = fma(-inverse, x, splat<V>(1));
      const V rough = inverse * inverse;
      const V exact = fma(inverse, inverse, rough * (lost + lost));
      return select((rough < infinity<V>()) & (rough > 0), exact, rough);
    }
    if (y == 1) return x;
    return y == -1 ? 1 / x : root(x);
  }

  // What `apply` does, given the logarithm of an x that is positive, finite and not subnormal.
  template <class V>
  NDB_LANE static V from_log(DoubleWord<V> log, V x, V y) {
    const DoubleWord<V> exponent = full_product(log, y);
    if (any<V>(may_be_simple(y)) || !all_exp_normal(exponent.high)) [[unlikely]] {
      return of_floats(x, y);
    }
    const ExpReduction<V> reduced(exponent);
    return reduced.long_exp_of_r().high * reduced.n.power_of_two();
  }

 private:
  // Exponents that take only a few instructions, and are as exact wherever x^y can be
  // represented. Each lane chooses for itself, so a number gives the bits that an array of it
  // would.
  template <class V>
  NDB_LANE static Mask<V> is_simple(V y) {
    return (y == 2) | (y == 3) | (y == 4) | (y == 1) | (y == -1) | (y == -2) | (y == splat<V>(0.5));
  }

  // A quicker test that every simple exponent passes: it has at most two significant bits.
  template <class V>
  NDB_LANE static Mask<V> may_be_simple(V y) {
    return bit_cast<V>(bits(y) & (bits(-infinity<V>()) >> 1)) == y;
  }

  template <class V>
  NDB_LANE static Element<V> first_lane(V x) {
    if constexpr (std::is_floating_point_v<V>) {
      return x;
    } else if constexpr (std::is_class_v<V>) {
      return first_lane(x.first);
    } else {
      return x[0];
    }
  }

  template <class V>
  NDB_LANE static V root(V x) {
    return select((x < 0) & (x > -infinity<V>()), not_a_number<V>(), sqrt(abs(x)));
  }

  template <class V>
  NDB_LANE static V with_simple_powers(V result, V x, V y) {
    result = select(y == 1, x, result);
    result = select(y == 2, simple_power(x, 2), result);
    result = select(y == 3, simple_power(x, 3), result);
    result = select(y == 4, simple_power(x, 4), result);
    if (any<V>(y == -1)) result = select(y == -1, simple_power(x, -1), result);
    if (any<V>(y == -2)) result = select(y == -2, simple_power(x, -2), result);
    if (any<V>(y == splat<V>(0.5))) result = select(y == splat<V>(0.5), root(x), result);
    return result;
  }

  // e^(y ln x) is within half an ULP before its last rounding wherever x^y can be represented, so
  // such results come out exact.
  template <class V>
  NDB_LANE static V of_floats(V x, V y) {
    bool some_simple = false;
    if (any<V>(may_be_simple(y))) {
      const Element<V> first = first_lane(y);
      if (any<V>(y != first)) {
        some_simple = any<V>(is_simple(y));
      } else if (is_simple(first)) {
        return simple_power(x, first);
      }
    }
    Factored<V> parts = factor(x);
    const bool ordinary = all_ordinary(parts) && !some_simple;
    if (!ordinary) [[unlikely]] {
      parts = factor_widely(abs(x));
    }
    const DoubleWord<V> exponent = full_product(long_log(parts), y);
    const ExpReduction<V> reduced(exponent);
    const V significand = reduced.long_exp_of_r().high;
    if (!ordinary || !all_exp_normal(exponent.high)) [[unlikely]] {
      const V size = scale_exponential(significand, reduced.n.value(), exponent.high);
      const V result = with_special_cases(size, x, y);
      return some_simple ? with_simple_powers(result, x, y) : result;
    }
    return significand * reduced.n.power_of_two();
  }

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
    return select((x == 1) | (y == 0), one, result);
  }
};

struct Rsqrt : Formula<1, Typing::floating> {
  static constexpr const char* name = "rsqrt";
  template <class V>
  NDB_LANE static V apply(V x) {
    // Processors differ on the sign of the NaN that sqrt makes.
    return select(x < 0, not_a_number<V>(), 1 / sqrt(x));
  }
};

// It refines the reciprocal of the root, which takes no division.
struct Cbrt : Formula<1, Typing::floating> {
  static constexpr const char* name = "cbrt";
  template <class V>
  NDB_LANE static V apply(V x) {
    const V size = abs(x);
    Factored<V> parts = factor(size);
    const bool ordinary = all_ordinary(parts);
    if (!ordinary) [[unlikely]] {
      parts = factor_widely(size);
    }
    const auto third = Whole<V>::nearest_product(parts.exponent, splat<V>(1.0 / 3));
    const V rest = fma(third.value(), splat<V>(-3), parts.exponent);  // -1, 0 or 1
    const V cube = parts.significand * Whole<V>::nearest(rest).power_of_two();

    // About 2^(-rest / 3).
    const V rough = fma(fma(rest, splat<V>(0.0268), splat<V>(-0.2331)), rest, splat<V>(1));
    const V better = refined<true>(rough, 1 - parts.significand);
    const V inverse =
        refined<kIsDouble<V>>(better, fma(-cube * better, better * better, splat<V>(1)));
    const V slope = inverse * inverse;
    const V root = cube * slope;

    // Newton's step on an exact residual, so that a root that can be represented comes out exact.
    const DoubleWord<V> square = full_product(root, root);
    const V residual = fma(-square.low, root, cancelling_fma(-square.high, root, cube));
    const V result =
        copysign(fma(residual, slope * splat<V>(1.0 / 3), root) * third.power_of_two(), x);
    return ordinary ? result : select((size > 0) & (size < infinity<V>()), result, x);
  }

 private:
  // y (1 - e)^(-1/3), by two terms of the binomial series, or four.
  template <bool kLong, class V>
  NDB_LANE static V refined(V y, V e) {
    V series = splat<V>(1.0 / 3);
    if constexpr (kLong) series = fma(fma(e, splat<V>(14.0 / 81), splat<V>(2.0 / 9)), e, series);
    return fma(y * e, series, y);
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

constexpr List<Pow, Rsqrt, Cbrt, Hypot> kPower;

}  // namespace ndb::lanes
