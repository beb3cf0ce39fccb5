// The rules for elementwise ops. At a kink all but relu's give the mean of the two slopes.
#include <cmath>
#include <numbers>

#include "transforms/gradient/rules.h"

namespace ndb::gradient {
namespace {

using Pole = std::optional<Value>;

Value exp(V x) { return op<"exp">({x}); }
Value rsqrt(V x) { return op<"rsqrt">({x}); }
Value sigmoid(V x) { return op<"sigmoid">({x}); }
Value sign(V x) { return op<"sign">({x}); }
Value isinf(V x) { return op<"isinf">({x}); }
Value is_zero(V x) { return equal(x, 0); }
Value nonzero_or_one(V x) { return where(is_zero(x), 1, x); }
Value one_minus_square(V x) { return op<"fma">({-x, x, 1}); }
Value one_plus_square(V x) { return op<"fma">({x, x, 1}); }

Value same(V g) { return g; }
Value times_first(V g, V /*y*/, V a) { return g * a; }
Value times_second(V g, V /*y*/, V /*a*/, V b) { return g * b; }
Value if_true(V g, V /*y*/, V condition) { return where(condition, g, 0); }
Value if_false(V g, V /*y*/, V condition) { return where(condition, 0, g); }

Value of_larger(V g, V own, V other) {
  return where(own < other, 0, where(equal(own, other), g * 0.5, g));
}

Value of_first_larger(V g, V /*y*/, V a, V b) { return of_larger(g, a, b); }
Value of_second_larger(V g, V /*y*/, V a, V b) { return of_larger(g, b, a); }

// Equal operands share it, and a NaN gets none.
Value of_chosen(V g, V y, V own, V other) {
  return where(equal(own, y), where(equal(own, other), g * 0.5, g), 0);
}

Value of_second_chosen(V g, V y, V a, V b) { return of_chosen(g, y, b, a); }

Value of_base(V g, V y, V base, V exponent) {
  if (is_number(exponent, [](double power) { return power == 2; })) return g * (base * 2);
  // x ** 0 is flat even at 0, where the formula would give 0 * inf.
  const Value safe = where(is_zero(exponent) & ~isfinite(1 / base), 1, base);
  const Value factor = where(isinf(exponent) & is_zero(y), 0, exponent);
  return g * (factor * op<"pow">({safe, exponent - 1}));
}

Value of_exponent(V g, V y, V base, V exponent) {
  return g * y * op<"log">({where(is_zero(base) | is_zero(y) | isinf(exponent), 1, base)});
}

Value of_clipped(const Site& at) {
  V x = at.x();
  V low = at.operand(1);
  V high = at.operand(2);
  // Where all three are equal, neither `x` nor `low` can change the result.
  const Value pinned = equal(x, high) & equal(low, high);
  const Value raised = op<"maximum">({x, low});
  if (at.position == 2) return where(pinned, at.g, of_larger(at.g, raised, high));
  const Value below = where(pinned, 0, of_larger(at.g, high, raised));
  return at.position == 1 ? of_larger(below, low, x) : of_larger(below, x, low);
}

Value of_logaddexp(V g, V own, V other) {
  return g * sigmoid(where(isinf(own) & equal(own, other), 0, own - other));
}

Value over_squared_distance(V top, V a, V b) {
  const Value distance = op<"hypot">({a, b});
  return where(is_zero(distance) | isinf(distance), 0, top / distance / distance);
}

Value density(V x) { return exp(x * x * -0.5) * (1 / std::sqrt(2 * std::numbers::pi)); }
Value erf_slope(V x) { return exp(-(x * x)) * (2 / std::sqrt(std::numbers::pi)); }

Value of_gelu(V g, V /*y*/, V x) {
  return g * op<"fma">({where(isinf(x), 0, x), density(x), op<"ndtr">({x})});
}

Value of_tanh(V g, V /*y*/, V x) {
  const Value rising = sigmoid(x * 2);
  return g * (rising * sigmoid(x * -2) * 4);
}

Value of_acosh(V g, V /*y*/, V x) {
  const Value half = g * rsqrt(x - 1);
  return half * rsqrt(x + 1);
}

Value of_mean(V g, V /*y*/, V /*x*/, V mean, V scale) {
  return -summed_to(g, broadcast_shapes(mean.shape, scale.shape)) * scale;
}

// A draw is a shifted and scaled standard one, which the same state gives again.
Value standard_draw(const Site& at) {
  const Value state = to_device(at.x(), at.y.device);
  const std::array<Argument, 3> operands{state, 0.0, 1.0};
  return run(*at.step.rules->op, operands, {{"shape", at.y.shape}, {"dtype", at.y.dtype}});
}

Value of_spread(const Site& at) { return at.g * standard_draw(at); }

Pole at_zero(const Step& step) { return is_zero(step.operands.back()->value); }
Pole at_one(const Step& step) { return equal(abs(step.operand(0)), 1); }
Pole at_minus_one(const Step& step) { return equal(step.operand(0), -1); }

Pole at_root_of_zero(const Step& step) {
  if (is_number(step.operand(1), [](double power) { return power >= 1; })) return std::nullopt;
  return is_zero(step.operand(0)) & (step.operand(1) < 1);
}

void add_arithmetic(RuleTable& t) {
  using enum Kind;
  t.define("cast", routing, {[](V g, V, V x) { return build::as(g, x.dtype); }});
  t.define("copy", routing, {same});
  t.define("positive", routing, {same});
  t.define("negative", linear, {[](V g) { return -g; }});
  t.define("add", routing, {same, same});
  t.define("subtract", linear, {same, [](V g, V, V, V b) { return -summed_to(g, b.shape); }});
  t.define("multiply", unbounded, {times_second, times_first});
  t.define("divide", unbounded,
           {[](V g, V, V, V b) { return g / b; }, [](V g, V y, V, V b) { return -(g / b) * y; }})
      .with_pole(1, at_zero);
  t.define("fma", unbounded, {times_second, times_first, same});
  t.define("remainder", {same, [](V g, V, V a, V b) { return -g * op<"floor_divide">({a, b}); }});
  t.define("fmod", {same, [](V g, V y, V a, V b) { return -g * op<"round">({(a - y) / b}); }});
  t.define("normalize", {[](V g, V, V, V, V scale) { return g * scale; }, of_mean,
                         [](V g, V, V x, V mean) { return g * (x - mean); }, same});
  for (const char* name : {"floor", "ceil", "trunc", "round", "sign", "floor_divide"})
    t.define(name, {kFlat, kFlat});
}

void add_choices(RuleTable& t) {
  using enum Kind;
  t.define("abs", unbounded, {[](V g, V, V x) { return g * sign(x); }});
  t.define("copysign", {[](V g, V y, V a) { return g * sign(a) * sign(y); }, kFlat});
  t.define("maximum", comparing, {of_first_larger, of_second_larger});
  t.define("minimum", comparing, {of_second_larger, of_first_larger});
  for (const char* name : {"fmax", "fmin"})
    t.define(name, selecting, {of_chosen, of_second_chosen});
  t.define("heaviside", selecting, {kFlat, [](V g, V, V x) { return where(is_zero(x), g, 0); }});
  t.define("clip", comparing, {of_clipped}).for_all_operands();
  t.define("where", selecting, {kFlat, if_true, if_false});
  t.define_instead("maximum", "relu", comparing, {[](V g, V y) { return where(y <= 0, 0, g); }});
  // A `where` that is not there to hide NaN, so that the sweep may spare itself the search for any.
  t.define_instead("where", "mask", comparing, {kFlat, if_true, if_false});
  t.define_instead("where", "surrogate", routing, {kFlat, kFlat, same});
}

void add_powers(RuleTable& t) {
  using enum Kind;
  t.define("square", unbounded, {[](V g, V, V x) { return g * (x * 2); }});
  t.define("reciprocal", {[](V g, V y) { return -g * y * y; }}).with_pole(0, at_zero);
  // The sum turns -0.0 into 0.0.
  t.define("sqrt", {[](V g, V y) { return g / op<"fma">({y, 2, 0}); }}).with_pole(0, at_zero);
  t.define("rsqrt", {[](V g, V y, V x) { return g * (y / x * -0.5); }}).with_pole(0, at_zero);
  t.define("cbrt", {[](V g, V y) { return g / (y * y * 3); }}).with_pole(0, at_zero);
  t.define("pow", unbounded, {of_base, of_exponent}).with_pole(0, at_root_of_zero);
  t.define("hypot", unbounded,
           {[](V g, V y, V a) { return g * (a / nonzero_or_one(y)); },
            [](V g, V y, V, V b) { return g * (b / nonzero_or_one(y)); }});

  t.define("exp", unbounded, {[](V g, V y) { return g * y; }});
  t.define("expm1", unbounded, {[](V g, V, V x) { return g * exp(x); }});
  using std::numbers::log10e, std::numbers::log2e;
  t.define("log", {[](V g, V, V x) { return g / x; }}).with_pole(0, at_zero);
  t.define("log2", {[](V g, V, V x) { return g / x * log2e; }}).with_pole(0, at_zero);
  t.define("log10", {[](V g, V, V x) { return g / x * log10e; }}).with_pole(0, at_zero);
  t.define("log1p", {[](V g, V, V x) { return g / (x + 1); }}).with_pole(0, at_minus_one);
  t.define("logaddexp", {[](V g, V, V a, V b) { return of_logaddexp(g, a, b); },
                         [](V g, V, V a, V b) { return of_logaddexp(g, b, a); }});
  // 1 - y would cancel where y nears 1.
  t.define("sigmoid", {[](V g, V y, V x) { return g * (y * sigmoid(-x)); }});
}

void add_trigonometry(RuleTable& t) {
  using enum Kind;
  t.define("sin", {[](V g, V, V x) { return g * op<"cos">({x}); }});
  t.define("cos", {[](V g, V, V x) { return -g * op<"sin">({x}); }});
  t.define("tan", {[](V g, V y) { return g * one_plus_square(y); }});
  t.define("asin", {[](V g, V, V x) { return g * rsqrt(one_minus_square(x)); }})
      .with_pole(0, at_one);
  t.define("acos", {[](V g, V, V x) { return -g * rsqrt(one_minus_square(x)); }})
      .with_pole(0, at_one);
  t.define("atan", {[](V g, V, V x) { return g / one_plus_square(x); }});
  t.define("atan2", {[](V g, V, V a, V b) { return g * over_squared_distance(b, a, b); },
                     [](V g, V, V a, V b) { return -g * over_squared_distance(a, a, b); }});

  t.define("sinh", unbounded, {[](V g, V, V x) { return g * op<"cosh">({x}); }});
  t.define("cosh", unbounded, {[](V g, V, V x) { return g * op<"sinh">({x}); }});
  t.define("tanh", {of_tanh});
  t.define("asinh", {[](V g, V, V x) { return g / op<"hypot">({x, 1}); }});
  t.define("acosh", {of_acosh}).with_pole(0, at_one);
  t.define("atanh", {[](V g, V, V x) { return g / one_minus_square(x); }}).with_pole(0, at_one);
}

void add_distributions(RuleTable& t) {
  t.define("erf", {[](V g, V, V x) { return g * erf_slope(x); }});
  t.define("erfc", {[](V g, V, V x) { return -g * erf_slope(x); }});
  t.define("ndtr", {[](V g, V, V x) { return g * density(x); }});
  t.define("gelu", {of_gelu});
  t.define("random_normal", {kFlat, same, of_spread});
  t.define("random_uniform",
           {kFlat, [](const Site& at) { return at.g * (1 - standard_draw(at)); }, of_spread});
}

}  // namespace

void add_elementwise_rules(RuleTable& table) {
  for (const auto add :
       {add_arithmetic, add_choices, add_powers, add_trigonometry, add_distributions}) {
    add(table);
  }
}

}  // namespace ndb::gradient
