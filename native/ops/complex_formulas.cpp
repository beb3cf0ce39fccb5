// Each branch of a formula is an identity of the function, and special values replace only results
// that are not finite. So the real ops' derivatives are right, on the axes too.
#include "ops/complex_formulas.h"

#include <cmath>
#include <numbers>

namespace ndb::build {
namespace {

using V = const Value&;
using Z = const Parts&;
using std::numbers::ln2, std::numbers::pi;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// ---- Real helpers ----

Value negated(V x) { return op<"negative">({x}); }
Value isinf(V x) { return op<"isinf">({x}); }
Value is_zero(V x) { return equal(x, 0); }
Value hypot(V x, V y) { return op<"hypot">({x, y}); }
Value atan2(V y, V x) { return op<"atan2">({y, x}); }
Value fma(V a, V b, V c) { return op<"fma">({a, b, c}); }
// The sign of a NaN differs between processors, so it is not passed on.
Value with_sign_of(const Argument& size, V x) {
  return op<"copysign">({size, where(isnan(x), 0, x)});
}
// ±1. A product with it stands for `abs`, whose slope at zero would be wrong.
Value unit(V x) { return with_sign_of(1.0, x); }

double by_precision(V x, double single, double wide) {
  return x.dtype == DType::float32 ? single : wide;
}

// One of two numbers, in the dtype of `like`.
Value either(V condition, double a, const Argument& b, V like) {
  return where(condition, Argument(Scalar(a), like.dtype), b);
}

// `x`, but `special` where that is NaN and the condition holds.
Value mended(V x, V condition, const Argument& special) {
  return where(isnan(x) & condition, special, x);
}

// Whether exp(x) or cosh(x) may overflow, although its product with a sine need not.
Value is_near_overflow(V x) { return x > by_precision(x, 88, 709); }

// A power of four that keeps a number's modulus finite and normal.
struct Scaling {
  static constexpr double kDown = 0.25;
  static constexpr double kUp = 0x1p56;

  explicit Scaling(Z z) : size(abs(z.re) + abs(z.im)) {
    is_huge = size > by_precision(size, 0x1p125, 0x1p1021);
    is_tiny = size < by_precision(size, 0x1p-100, 0x1p-960);
    const Value factor = pick(kDown, kUp, 1);
    scaled = {z.re * factor, z.im * factor};
  }

  Value pick(double huge, double tiny, double other) const {
    return either(is_huge, huge, either(is_tiny, tiny, other, size), size);
  }

  Value size, is_huge, is_tiny;
  Parts scaled;
};

// ---- Arithmetic ----

Parts same(Z z) { return z; }
Parts swapped(Z z) { return {z.im, z.re}; }
Parts conj(Z z) { return {z.re, negated(z.im)}; }
Parts negative(Z z) { return {negated(z.re), negated(z.im)}; }
Parts round(Z z) { return {op<"round">({z.re}), op<"round">({z.im})}; }
Parts add(Z z, Z w) { return {z.re + w.re, z.im + w.im}; }
Parts subtract(Z z, Z w) { return {z.re - w.re, z.im - w.im}; }

Parts plus_turned(Z z, Z w) { return {z.re - w.im, z.im + w.re}; }

Parts select(Z condition, Z z, Z w) {
  return {where(condition.re, z.re, w.re), where(condition.re, z.im, w.im)};
}

// Nothing is fused, so it commutes, and a product with the conjugate is real.
Parts multiply(Z z, Z w) { return {z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re}; }
Parts square(Z z) { return multiply(z, z); }

// Smith's method: both are multiplied by the divisor's conjugate over its larger part.
Parts divide(Z z, Z w) {
  const Value size = abs(w.re);
  const Value swaps = size < abs(w.im);
  const Value larger = where(swaps, w.im, w.re);
  const Value ratio = where(is_zero(larger), 0, where(swaps, w.re, w.im) / larger);
  // A sum overflows only if both its terms are large.
  const Value is_large = size + abs(z.re) > by_precision(size, 0x1p100, 0x1p960);
  const Value one = either(is_large, 0.5, 1.0, size);
  const Value share = ratio * one;
  const Value p = where(swaps, share, one);
  const Value q = where(swaps, one, share);
  const Value divisor = fma(w.im, q, w.re * p);
  return {fma(z.im, q, z.re * p) / divisor, (z.im * p - z.re * q) / divisor};
}

Parts reciprocal(Z z) { return divide({cast(1, z.re.dtype), cast(0, z.re.dtype)}, z); }

Value modulus(Z z) { return hypot(z.re, z.im); }

Parts sign(Z z) {
  const Parts scaled = Scaling(z).scaled;
  const Value size = modulus(scaled);
  const auto share = [&](V own, V other) {
    const Value quotient = where(is_zero(size), 0, own / size);
    return mended(quotient, isinf(own) & isfinite(other), unit(own));
  };
  return {share(scaled.re, scaled.im), share(scaled.im, scaled.re)};
}

Value are_equal(Z z, Z w) { return equal(z.re, w.re) & equal(z.im, w.im); }
Value differ(Z z, Z w) { return not_equal(z.re, w.re) | not_equal(z.im, w.im); }
Value is_nonzero(Z z) { return not_equal(z.re, 0) | not_equal(z.im, 0); }
Value has_nan(Z z) { return isnan(z.re) | isnan(z.im); }
Value has_infinity(Z z) { return isinf(z.re) | isinf(z.im); }
Value is_finite(Z z) { return isfinite(z.re) & isfinite(z.im); }

// ---- Roots, exponentials and logarithms ----

Parts square_root(Z z) {
  const Scaling scaling(z);
  const Value side = unit(z.re);
  const Value root = sqrt(fma(scaling.scaled.re, side, modulus(scaling.scaled)) * 0.5) *
                     scaling.pick(2, 0x1p-28, 1);
  const Value is_steep = isinf(z.im);
  const Value larger = where(is_steep, kInfinity, root);
  const Value smaller = where(is_steep | is_zero(root), z.im, z.im / (root + root));
  const Value is_right = side > 0;
  const Value half = unit(z.im);
  return {where(is_right, larger, smaller * half), where(is_right, smaller, larger * half)};
}

Parts exp(Z z) {
  const auto& [x, y] = z;
  const Value is_large = is_near_overflow(x);
  const Value first = op<"exp">({where(is_large, x * 0.5, x)});
  const Value second = where(is_large, first, 1);
  return {mended(first * op<"cos">({y}) * second, isinf(x), first),
          mended(first * op<"sin">({y}) * second, is_zero(y) | equal(x, -kInfinity),
                 with_sign_of(0.0, y))};
}

Parts expm1(Z z) {
  const Parts whole = exp(z);
  const Value sine = op<"sin">({z.im * 0.5});
  const Value versine = sine * sine * 2;
  // Adding zero turns -0.0 into 0.0.
  const Value near = op<"expm1">({z.re}) * (1 - versine) - versine + 0.0;
  return {where(abs(z.re) < 1, near, whole.re - 1), whole.im};
}

Value log_of_modulus(Z z) {
  const Scaling scaling(z);
  const Value size = modulus(scaling.scaled);
  const Value far = op<"log">({size}) + scaling.pick(2 * ln2, -56 * ln2, 0);
  const Value swaps = abs(z.re) < abs(z.im);
  const Value larger = where(swaps, z.im, z.re);
  const Value smaller = where(swaps, z.re, z.im);
  const Value excess = fma(smaller, smaller, (larger - 1) * (larger + 1));
  return where(abs(excess) < 0.75, op<"log1p">({excess}) * 0.5, far);
}

Parts log(Z z) { return {log_of_modulus(z), atan2(z.im, z.re)}; }

Parts scaled(Z z, double factor) { return {z.re * factor, z.im * factor}; }
Parts log2(Z z) { return scaled(log(z), std::numbers::log2e); }
Parts log10(Z z) { return scaled(log(z), std::numbers::log10e); }

Parts log1p(Z z) {
  const auto& [x, y] = z;
  const Parts whole = log({x + 1, y});
  const Value near = op<"log1p">({fma(y, y, x * (x + 2))}) * 0.5;
  return {where((abs(x) < 0.25) & (abs(y) < 0.5), near, whole.re), whole.im};
}

Parts pow(Z z, Z w) {
  const Parts power = exp(multiply(w, log(z)));
  const Value is_flat = ~is_nonzero(w);
  return {mended(power.re, is_flat, 1), mended(power.im, is_flat, 0)};
}

// ---- Trigonometric and hyperbolic functions ----

// sinh(x) is `sine * rest`, and cosh(x) is `cosine * rest`.
struct Hyperbolic {
  explicit Hyperbolic(V x) {
    const Value is_large = is_near_overflow(abs(x));
    const Value reduced = where(is_large, x * 0.5, x);
    sine = op<"sinh">({reduced});
    cosine = op<"cosh">({reduced});
    rest = where(is_large, cosine * 2, 1);
  }

  Value sine, cosine, rest;
};

Parts sinh(Z z) {
  const auto& [x, y] = z;
  const Hyperbolic of(x);
  return {mended(of.sine * op<"cos">({y}) * of.rest, is_zero(x) | isinf(x), x),
          mended(of.cosine * op<"sin">({y}) * of.rest, is_zero(y), y)};
}

Parts cosh(Z z) {
  const auto& [x, y] = z;
  const Hyperbolic of(x);
  return {mended(of.cosine * op<"cos">({y}) * of.rest, isinf(x), kInfinity),
          mended(of.sine * op<"sin">({y}) * of.rest, is_zero(x) | is_zero(y),
                 with_sign_of(0.0, x) * unit(y))};
}

Parts tanh(Z z) {
  const auto& [x, y] = z;
  const Value side = unit(x);
  const Value size = x * side;
  const Value is_flat = size > 22;  // where tanh(x) rounds to ±1
  const Value rise = op<"sinh">({x});
  const Value cosine = op<"cos">({y});
  const Value wave = op<"sin">({y}) * cosine;
  const Value divisor = fma(rise, rise, cosine * cosine);
  const Value re =
      where(isinf(x) | (is_flat & isfinite(y)), side, rise * op<"cosh">({x}) / divisor);
  const Value im = where(is_flat, wave * 4 * op<"exp">({size * -2}), wave / divisor);
  return {mended(re, is_zero(x), x),
          where(isinf(x), with_sign_of(0.0, y), mended(im, is_zero(y), y))};
}

Parts sin(Z z) { return swapped(sinh(swapped(z))); }
Parts cos(Z z) { return cosh({negated(z.im), z.re}); }
Parts tan(Z z) { return swapped(tanh(swapped(z))); }

// Past this size, 1 is lost beside a square.
Value is_far(Z z) { return (abs(z.re) > 1e9) | (abs(z.im) > 1e9); }

// What Kahan's forms of asin and acos share.
struct Arc {
  explicit Arc(Z z)
      : below(square_root({1 - z.re, negated(z.im)})),
        above(square_root({1 + z.re, z.im})),
        far(is_far(z)),
        half(unit(z.im)),
        height(z.im * half) {
    const Value distant = (op<"log">({modulus(scaled(z, 0.25))}) + 3 * ln2) * half;
    im = where(far, distant, op<"asinh">({below.re * above.im - below.im * above.re}));
  }

  // The real part of acos.
  Value angle(V x) const {
    const Value whole = atan2(where(far, height, below.re), where(far, x, above.re));
    return mended(where(far, whole, whole * 2), is_zero(x), pi / 2);
  }

  Parts below, above;
  Value far, half, height;
  Value im;  // of asin
};

Parts asin(Z z) {
  const Arc arc(z);
  const Value width = arc.below.re * arc.above.re - arc.below.im * arc.above.im;
  return {mended(atan2(z.re, where(arc.far, arc.height, width)), is_zero(z.re), z.re), arc.im};
}

Parts acos(Z z) {
  const Arc arc(z);
  return {arc.angle(z.re), negated(arc.im)};
}

Parts acosh(Z z) {
  const Arc arc(z);
  return {arc.im * arc.half, arc.angle(z.re) * arc.half};
}

Parts atanh(Z z) {
  const auto& [x, y] = z;
  const Value side = unit(x);
  const Value a = x * side;
  const Value gap = hypot(1 - a, y);
  // Beside the pole, the square of the gap would underflow.
  const Value re = where(gap < 1e-9, (op<"log">({1 + a}) - op<"log">({gap})) * 0.5,
                         op<"log1p">({a * 4 / (gap * gap)}) * 0.25);
  const Value im = atan2(y + y, (1 - a) * (1 + a) - y * y) * 0.5;
  // Far away it is 1 / z, plus or minus a quarter turn.
  const Value size = modulus(scaled(z, 0.25));
  const Value vanishes = has_infinity(z);
  const auto over_square = [&](V part) { return part * 0.0625 / size / size; };
  const Value far = is_far(z);
  const Value far_re = where(vanishes, with_sign_of(0.0, x), over_square(x));
  const Value far_im = with_sign_of(pi / 2, y) - where(vanishes & ~isnan(y), 0, over_square(y));
  return {mended(where(far, far_re, re * side), is_zero(x), x), where(far, far_im, im)};
}

Parts asinh(Z z) { return swapped(asin(swapped(z))); }
Parts atan(Z z) { return swapped(atanh(swapped(z))); }

// ---- The table ----

template <auto kFormula>
Value applied(const Parts* operands) {
  auto result = []<class Result, class... Taken>(Result (*formula)(Taken...), const Parts* all) {
    return [&]<size_t... kAt>(std::index_sequence<kAt...>) {
      return formula(all[kAt]...);
    }(std::index_sequence_for<Taken...>{});
  }(kFormula, operands);
  if constexpr (std::is_same_v<decltype(result), Parts>) {
    return op<"from_parts">({result.re, result.im});
  } else {
    return result;
  }
}

using enum ComplexFormula::Gives;

// "conj", "plus_turned" and "nonzero" are no ops.
constexpr ComplexFormula kFormulas[] = {
    {"cast", applied<same>, complex, true},
    {"copy", applied<same>, complex, true},
    {"positive", applied<same>, complex, true},
    {"negative", applied<negative>, complex, true},
    {"round", applied<round>, complex, true},
    {"add", applied<add>, complex, true},
    {"subtract", applied<subtract>, complex, true},
    {"conj", applied<conj>},
    {"plus_turned", applied<plus_turned>},
    {"where", applied<select>},
    {"multiply", applied<multiply>},
    {"square", applied<square>},
    {"divide", applied<divide>},
    {"reciprocal", applied<reciprocal>},
    {"sign", applied<sign>},
    {"abs", applied<modulus>, real},
    {"equal", applied<are_equal>, boolean},
    {"not_equal", applied<differ>, boolean},
    {"nonzero", applied<is_nonzero>, boolean},
    {"isnan", applied<has_nan>, boolean},
    {"isinf", applied<has_infinity>, boolean},
    {"isfinite", applied<is_finite>, boolean},
    {"sqrt", applied<square_root>},
    {"exp", applied<exp>},
    {"expm1", applied<expm1>},
    {"log", applied<log>},
    {"log2", applied<log2>},
    {"log10", applied<log10>},
    {"log1p", applied<log1p>},
    {"pow", applied<pow>},
    {"sin", applied<sin>},
    {"cos", applied<cos>},
    {"tan", applied<tan>},
    {"asin", applied<asin>},
    {"acos", applied<acos>},
    {"atan", applied<atan>},
    {"sinh", applied<sinh>},
    {"cosh", applied<cosh>},
    {"tanh", applied<tanh>},
    {"asinh", applied<asinh>},
    {"acosh", applied<acosh>},
    {"atanh", applied<atanh>},
};

}  // namespace

std::span<const ComplexFormula> complex_formulas() { return kFormulas; }

const ComplexFormula* formula_named(std::string_view name) {
  const auto* found = std::ranges::find(kFormulas, name, &ComplexFormula::name);
  return found == std::end(kFormulas) ? nullptr : found;
}

}  // namespace ndb::build
