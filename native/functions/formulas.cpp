// Functions of each element that take more than one op, or more than plain operands.
#include <cfloat>
#include <cmath>
#include <numbers>

#include "core/words.h"
#include "functions/complex.h"
#include "functions/table.h"
#include "ops/rules.h"

namespace ndb::functions {
namespace {

Value fma(const Argument& x1, const Argument& x2, const Argument& x3, Out out) {
  return op<"fma">({x1, x2, x3}, {}, out);
}

Value normalize(const Value& x, const Value& mean, const Value& scale, const Value& shift) {
  return op<"normalize">({x, mean, scale, shift});
}

Value select(const Argument& condition, const Argument& x1, const Argument& x2, Out out) {
  return op<"where">({condition, x1, x2}, {}, out);
}

Value written(const Value& x, Out out) {
  return out == nullptr ? x : op<"cast">({x}, {{"dtype", x.dtype}}, out);
}

Value relu(const Argument& x, Out out) {
  return with_rule(op<"maximum">({x, false}, {}, out), "relu");
}

Value narrowest_floats(const Value& x) {
  if (is_complex(x.dtype)) refuse_complex(x.dtype);
  return as(x, as_float(x.dtype));
}

Value gelu(const Argument& given, std::string_view approximate, Out out) {
  if (choice("approximate", approximate, {"none", "tanh"}) == 0)
    return op<"gelu">({given}, {}, out);
  const Value result = fused(narrowest_floats(as_array(given)), {}, [](const Value& unbounded) {
    // Below -40 the result is -0.0 in either dtype, and minus infinity would make it NaN.
    const Value x = op<"maximum">({unbounded, -40});
    const double slope = std::sqrt(8 / std::numbers::pi);
    // (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel.
    return x * op<"sigmoid">({x * (x * x * (0.044715 * slope) + slope)});
  });
  return written(result, out);
}

Value exp2(const Value& x, Out out) { return op<"pow">({2.0, as(x, as_float(x.dtype))}, {}, out); }

Value deg2rad(const Value& x, Out out) {
  return op<"multiply">({narrowest_floats(x), std::numbers::pi / 180}, {}, out);
}

Value rad2deg(const Value& x, Out out) {
  return op<"multiply">({narrowest_floats(x), 180 / std::numbers::pi}, {}, out);
}

// A bound of `clip`, as the nearest values of `dtype` unless it is of a higher kind.
class Bound {
 public:
  Bound(const std::optional<Argument>& given, DType dtype, bool is_upper) {
    if (!given) return;
    if (given->plain) {
      // A bound beyond the dtype's range binds nothing, and would not convert.
      const bool is_idle = given->is_number() && is_integer(dtype) && given->number.is_integer() &&
                           !given->number.fits(dtype) &&
                           (given->number.as<double>() > 0) == is_upper;
      if (!is_idle) argument = given;
      return;
    }
    array_ = as_array(*given);
    const DType own = array_.dtype;
    const bool both_integers = is_integer(dtype) && is_integer(own);
    if (both_integers && promote(own, dtype) != dtype) {
      array_ = op<"clip">({array_, integer_scalar(std::max(lowest(own), lowest(dtype))),
                           integer_scalar(std::min(highest(own), highest(dtype)))});
    }
    if (both_integers || is_float(dtype)) array_ = as(array_, dtype);
    argument = array_;
  }

  std::optional<Argument> argument;

 private:
  Value array_;
};

Value clip(const Value& x, const std::optional<Argument>& least,
           const std::optional<Argument>& most, Out out) {
  const Bound low(least, x.dtype, false);
  const Bound high(most, x.dtype, true);
  if (!high.argument) return op<"maximum">({x, low.argument.value_or(x)}, {}, out);
  if (!low.argument) return op<"minimum">({x, *high.argument}, {}, out);
  return op<"clip">({x, *low.argument, *high.argument}, {}, out);
}

Value rounded_to_tens(const Value& x, int64_t digits) {
  // The unit itself may not fit the dtype, so this counts in halves of it.
  __int128 half = 5;
  for (int64_t digit = 1; digit < std::min<int64_t>(digits, 20); ++digit) half *= 10;
  if (half > highest(x.dtype)) return filled(x.shape, 0, x.dtype, x.device);
  const Scalar unit = integer_scalar(half);
  const Value halves = op<"floor_divide">({x, unit});
  const Value up = equal(halves % 2, 1) & ((x % unit > 0) | equal(halves % 4, 3));
  return (op<"floor_divide">({halves, 2}) + up) * 2 * unit;
}

Value rounded_to_places(const Value& x, int64_t places) {
  if (is_complex(x.dtype)) return from_pairs(rounded_to_places(to_pairs(x), places));
  if (!is_float(x.dtype)) {
    if (places >= 0) return copy(x);
    if (x.dtype == DType::boolean) fail(NDB_INVALID_TYPE, "bool cannot be rounded to tens");
    return rounded_to_tens(x, -places);
  }
  const double scale = parse_number<double>(join("1e", std::abs(places))).value_or(kInfinity);
  // A trace takes the plain ops, which have gradients and which every release can run.
  if (places > 0 && !x.traced()) return op<"round_scaled">({x, scale});
  return fused(x, {}, [&](const Value& given) {
    if (places < 0) {
      const Value units = op<"round">({given / scale});
      return where(isfinite(given), where(equal(units, 0), units, units * scale), given);
    }
    const Value scaled = given * scale;
    return where(isfinite(scaled), op<"round">({scaled}) / scale, given);
  });
}

Value round(const Argument& x, int64_t decimals, Out out) {
  if (decimals == 0) return op<"round">({x}, {}, out);
  return written(rounded_to_places(as_array(x), decimals), out);
}

Value nan_to_num(const Value& x, const Number& nan, const std::optional<Number>& posinf,
                 const std::optional<Number>& neginf) {
  if (is_complex(x.dtype)) return from_pairs(nan_to_num(to_pairs(x), nan, posinf, neginf));
  if (!is_float(x.dtype)) return copy(x);
  const double largest = x.dtype == DType::float32 ? FLT_MAX : DBL_MAX;
  const Value for_nan = cast(nan, x.dtype);
  const Value high = cast(posinf.value_or(Number{largest}), x.dtype);
  const Value low = cast(neginf.value_or(Number{-largest}), x.dtype);
  // As in `rounded_to_places`.
  if (recorder_of(std::array<Argument, 4>{x, for_nan, high, low}) == nullptr)
    return op<"replace_specials">({x, for_nan, high, low});
  const Value numbers = where(isnan(x), for_nan, x);
  return where(equal(x, -kInfinity), low, where(equal(x, kInfinity), high, numbers));
}

using End = std::optional<Argument>;

// `interp` between its ends, as one line through each point. A jump has no slope.
Value tangent(const Value& x, const Value& knots, const Value& values, const End& left,
              const End& right) {
  const int64_t count = knots.count();
  const Value widths = differences(knots, 0);
  const Value slopes =
      bordered(differences(values, 0) / where(equal(widths, 0), 1, widths), {{1, 1}}, 0);
  const Value first = search(knots, x, false);
  const Value last = search(knots, x, true);
  Value jumps_before = last - first > 1;
  if (left) jumps_before = jumps_before | (equal(first, 0) & not_equal(at(values, 0, 0), *left));
  const Value jumps_after =
      right ? equal(last, count) & not_equal(at(values, 0, -1), *right) : as_array(false);
  const Value slope = slope_between(where(jumps_before, kNaN, take(slopes, first)),
                                    where(jumps_after, kNaN, take(slopes, last)));
  Value start = op<"maximum">({last - 1, 0});
  // After an infinite distance, the line is known only from its other end.
  start = where(equal(x - take(knots, start), kInfinity), op<"minimum">({last, count - 1}), start);
  return take(values, start) + slope * where(isfinite(x), x - take(knots, start), 0);
}

Value interp(const Value& given, const Value& xp, const Value& fp, const End& left,
             const End& right) {
  if (is_complex(fp.dtype)) refuse_complex(fp.dtype);
  // Numbers and lists go to the arrays' GPU.
  const Device device = std::max({given.device, xp.device, fp.device});
  const auto wide = [&](const Value& x) {
    const bool follows = x.is(NDB_IS_LITERAL) || (x.rank() == 0 && x.device == Device::cpu);
    return as(follows ? to_device(x, device) : x, DType::float64);
  };
  const Value x = wide(given);
  const Value knots = wide(xp);
  const Value values = wide(fp);
  require(knots.rank() == 1 && knots.shape == values.shape && knots.count() > 0,
          "`xp` and `fp` must be vectors of one length above 0, got ", knots.shape, " and ",
          values.shape);
  // A piece at a time, the many temporaries stay in cache.
  const int64_t piece = std::max<int64_t>(1 << 17, knots.count());
  const auto is_one_number = [](const End& end) {
    return !end || (!end->traced() && end->shape().empty());
  };
  if (is_on_host(x) && is_on_host(knots) && is_on_host(values) && x.count() > 2 * piece &&
      is_one_number(left) && is_one_number(right)) {
    const Value flat = ravel(x);
    const Value result = new_array(flat.type());
    for (int64_t first = 0; first < flat.count(); first += piece) {
      assign(along(result, 0, first, first + piece),
             interp(along(flat, 0, first, first + piece), knots, values, left, right));
    }
    return reshape(result, x.shape);
  }
  const Value low = search(along(knots, 0, 1), x, true);
  const Value high = op<"minimum">({low + 1, knots.count() - 1});
  const Value x0 = take(knots, low);
  const Value x1 = take(knots, high);
  const Value y0 = take(values, low);
  const Value y1 = take(values, high);
  const Value rise = y1 - y0;
  const Value slope = fused(x1, {x0, rise}, [&](const Value& end) { return rise / (end - x0); });
  const Value is_flat = equal(y0, y1);
  Value inside = fused(x, {x0, x1, y0, y1, slope, is_flat}, [&](const Value& each) {
    const Value line = slope * (each - x0) + y0;
    // Beside an infinite value, the line is defined only from its other end.
    const Value defined = where(isnan(line), slope * (each - x1) + y1, line);
    return where(equal(each, x0) | (is_flat & equal(each, each)), y0, defined);
  });
  if (is_differentiated(inside))
    inside = with_gradient_of(inside, tangent(x, knots, values, left, right));
  inside = where(x < at(knots, 0, 0), left.value_or(at(values, 0, 0)), inside);
  return where(x > at(knots, 0, -1), right.value_or(at(values, 0, -1)), inside);
}

}  // namespace

void add_formulas(Table& table) {
  table.add<fma>("fma(x1, x2, x3, /, *, out=None)", "`x1 * x2 + x3`, rounded once.");
  table.add<normalize>("internal.normalize(x, mean, scale, shift, /)",
                       "`(x - mean) * scale + shift`.");
  table.add<select>("where(condition, x1, x2, /, *, out=None)",
                    "`x1` where the condition holds, and `x2` elsewhere.");
  table.add<relu>("relu(x, /, *, out=None)", "`maximum(x, 0)`, but with a gradient of 0 at 0.");
  table.add<gelu>("gelu(x, /, *, approximate='none', out=None)",
                  "`x * ndtr(x)`, or if `approximate` is \"tanh\", "
                  "`x/2 * (1 + tanh(sqrt(2/pi) * (x + 0.044715 * x**3)))`.");
  table.add<exp2>("exp2(x, /, *, out=None)", "2 to the power `x`.");
  table.add<deg2rad>("deg2rad(x, /, *, out=None)", "Degrees as radians.");
  table.add<rad2deg>("rad2deg(x, /, *, out=None)", "Radians as degrees.");
  table.add<clip>("clip(x, /, min=None, max=None, *, out=None)",
                  "`minimum(maximum(x, min), max)`, where either bound may be left out.\n\n"
                  "The result has the dtype of `x`. Only a bound of a higher kind promotes it, as "
                  "a float does an integer array.");
  table.add<round>(
      "round(x, /, decimals=0, *, out=None)",
      "`x` rounded to so many decimal places, or to tens and more if that is negative.\n\n"
      "A tie goes to the even neighbour. Floats are scaled, rounded and scaled back, as in NumPy.");
  table.add<nan_to_num>(
      "nan_to_num(x, /, *, nan=0.0, posinf=None, neginf=None)",
      "A copy with NaN and the infinities replaced; by default with 0 and the extreme floats.");
  table.add<interp>(
      "interp(x, xp, fp, left=None, right=None)",
      "At each `x`, the float64 value of the polyline through the points (`xp`, `fp`).\n\n"
      "`xp` must increase. Beyond its ends the result is `left` or `right`; by default the end's "
      "value.");
}

}  // namespace ndb::functions
