// The rules for the special functions.
#include <cmath>
#include <functional>
#include <numbers>

#include "transforms/gradient/rules.h"

namespace ndb::gradient {
namespace {

using std::numbers::inv_sqrt3, std::numbers::inv_sqrtpi, std::numbers::pi, std::numbers::sqrt2;

Value exp(V x) { return op<"exp">({x}); }
Value log(V x) { return op<"log">({x}); }
Value log1p(V x) { return op<"log1p">({x}); }
Value sign(V x) { return op<"sign">({x}); }
Value digamma(V x) { return op<"digamma">({x}); }
Value wide(V x) { return build::as(x, DType::float64); }

// It is 0 where both are, as the slope of a function that is 0 wherever `top` is.
Value quotient(V top, V bottom) { return top / where(equal(top, 0) & equal(bottom, 0), 1, bottom); }

std::optional<Value> where_infinite(const Step& step) { return op<"isinf">({step.result()}); }

// ---- The error function's relatives ----

// The plain formula cancels far out, where Laplace's continued fraction takes over.
Value of_erfcx(V g, V y, V x) {
  const int from = x.dtype == DType::float32 ? 4 : 10;
  const Value is_far = x > from;
  const Value far = where(is_far, x, from);
  Value fraction = 5 / far;
  for (int level = 9; level > 0; --level) fraction = (level * 0.5) / (far + fraction);
  const Value near = where(is_far, 0, x) * y - inv_sqrtpi;
  return g * (where(is_far, -fraction * y, near) * 2);
}

// On the left, the density and the tail would both underflow.
Value of_log_ndtr(V g, V /*y*/, V x) {
  const Value is_left = x < 0;
  const Value left = (sqrt2 * inv_sqrtpi) / op<"erfcx">({where(is_left, x, 0) * (-1 / sqrt2)});
  const Value right = where(is_left, 0, x);
  const Value density = exp(right * right * -0.5) * (inv_sqrtpi / sqrt2);
  return g * where(is_left, left, density / op<"ndtr">({right}));
}

Value erfinv_slope(V y) { return exp(y * y) * (0.5 / inv_sqrtpi); }

// ---- The gamma function's ----

// By recurrence, Stirling's series and reflection, so that it has derivatives in turn.
Value of_trigamma(V g, V /*y*/, V x) {
  constexpr int kShift = 16;
  const Value is_reflected = x < 0;
  const Value positive = where(is_reflected, 1 - x, x);
  const Value r = 1 / (positive + kShift);
  const Value square = r * r;
  Value series = square * (-691.0 / 210) + 5.0 / 6;
  for (const double term : {-0.3, 1.0 / 6, -1.0 / 6, 0.5}) series = series * square + term;
  Value total = square * ((series * r + 1) * r + 1);
  for (int step = kShift - 1; step >= 0; --step)
    total = total + op<"pow">({1 / (positive + step), 3}) * 2;
  const Value angle = where(is_reflected, x - op<"round">({x}), 0.5) * pi;
  const Value cosine = op<"cos">({angle});
  const Value poles = cosine / op<"pow">({op<"sin">({angle}), 3}) * (2 * pi * pi * pi);
  return -g * (total + where(is_reflected, poles, 0));
}

// digamma(a) - digamma(a + b). Where that would cancel, Gauss's rule integrates the slope between.
Value log_beta_slope(V first, V second, DType dtype) {
  const Value a = wide(first);
  const Value b = wide(second);
  const Value is_close = abs(b) < a * 0x1p-9;
  const Value half = where(is_close, b, 0) * 0.5;
  const Value start = where(is_close, a, 1);
  const auto slope_at = [&](double node) { return op<"trigamma">({start + half * (1 + node)}); };
  const Value lower = slope_at(-inv_sqrt3);
  const Value integral = (lower + slope_at(inv_sqrt3)) * half;
  const Value own = digamma(a);
  return build::as(where(is_close, -integral, own - digamma(a + b)), dtype);
}

// ---- Distribution functions ----

// The slope with respect to a shape has no closed form. This takes central differences of the
// eighth order in float64, of the smaller tail, whose error is relative. `rate` bounds how fast
// that tail's logarithm changes, apart from its singularities at shapes of 0 and below.
Value shape_slope(const Site& at, V is_mirrored, V rate, const std::function<Value(V)>& tail) {
  const Value shape = wide(at.operand(at.position));
  const Value bound = op<"minimum">({rate + 2 / shape, 0x1p45 / shape});
  // A power of two, which is added exactly. Rounding it also keeps it out of second derivatives.
  const Value step = op<"pow">({2.0, -5 - op<"ceil">({op<"log2">({bound})})});
  const auto difference = [&](int steps) {
    const Value above = tail(shape + step * steps);
    return above - tail(shape - step * steps);
  };
  Value total = difference(4) * (-1.0 / 280);
  for (const auto& [steps, weight] : {std::pair(3, 4.0 / 105), {2, -0.2}, {1, 0.8}})
    total = total + difference(steps) * weight;
  const Value slope = where(equal(shape, kInfinity), 0, total / step);
  return at.g * build::as(where(is_mirrored, -slope, slope), at.g.dtype);
}

Value smaller_tail(V upper, V y) { return not_equal(not_equal(upper, 0), y > 0.5); }
Value signed_by_tail(V g, V upper) { return where(equal(upper, 0), g, -g); }

Value of_gamma_shape(const Site& at) {
  const Value a = wide(at.operand(0));
  const Value x = wide(at.operand(1));
  const Value upper = smaller_tail(at.operand(2), at.y);
  const Value rate = abs(log(x) - log1p(a)) + op<"rsqrt">({a});
  return shape_slope(at, at.y > 0.5, rate,
                     [&](V shape) { return op<"incomplete_gamma">({shape, x, upper}); });
}

Value of_beta_shape(const Site& at) {
  const bool is_first = at.position == 0;
  const Value own = wide(at.operand(at.position));
  const Value other = wide(at.operand(1 - at.position));
  const Value x = wide(at.operand(2));
  const Value upper = smaller_tail(at.operand(3), at.y);
  const Value drift = (is_first ? log(x) : log1p(-x)) + log1p(other / (own + 1));
  const Value rate = abs(drift) + sqrt(other / (own + other) / own);
  return shape_slope(at, at.y > 0.5, rate, [&](V shape) {
    return op<"incomplete_beta">({is_first ? shape : other, is_first ? other : shape, x, upper});
  });
}

// ln(1 + t^2 / df), where the square may overflow.
Value student_log(V df, V t) {
  const Value is_far = abs(t) > sqrt(df) * 0x1p100;
  const Value near = where(is_far, 0, t);
  const Value far = log(where(is_far, abs(t), 1)) * 2;
  const Value beyond = far - log(df);
  return where(is_far, beyond, log1p(near * near / df));
}

Value of_freedom(const Site& at) {
  const Value t = wide(at.operand(1));
  const Value left = where(t > 0, -t, t);
  return shape_slope(at, t > 0, student_log(wide(at.x()), t) * 0.5,
                     [&](V df) { return op<"stdtr">({df, left}); });
}

Value of_student(V g, V /*y*/, V freedom, V point) {
  const Value df = op<"minimum">({wide(freedom), 1e30});
  const Value t = wide(point);
  const Value power = student_log(df, t) * ((df + 1) * -0.5);
  const Value scale = op<"rsqrt">({df}) / op<"beta">({df * 0.5, 0.5});
  return g * build::as(exp(power) * scale, g.dtype);
}

// The slope of x^(a - 1) over that power. At x = 0 it is finite wherever that slope is 0.
Value power_slope(V a, V x) { return (a - 1) / where(equal(x, 0) & (equal(a, 1) | (a > 2)), 1, x); }

// ---- Bessel functions ----

// y / x, where y is i1(x) times a scale. Near 0 its slope would cancel, so a series takes over.
Value over_x(V y, V x, const Argument& scale) {
  const Value is_near = abs(x) < 0.01;
  const Value near = where(is_near, x, 0);
  const Value square = near * near;
  const Value series = square * (square / 384 + 1.0 / 16) + 0.5;
  return where(is_near, series * scale, y / where(is_near, 1, x));
}

Value of_i1(V g, V y, V x) {
  const Value even = op<"i0">({x});
  return g * (even - over_x(y, x, 1));
}

Value of_i0e(V g, V y, V x) {
  const Value odd = op<"i1e">({x});
  return g * (odd - sign(x) * y);
}

Value of_i1e(V g, V y, V x) {
  const Value even = op<"i0e">({x});
  const Value difference = even - sign(x) * y;
  return g * (difference - over_x(y, x, exp(-abs(x))));
}

void add_normal(RuleTable& t) {
  using enum Kind;
  t.define("erfcx", unbounded, {of_erfcx});
  t.define("log_ndtr", unbounded, {of_log_ndtr});
  t.define("erfinv", {[](V g, V y) { return g * erfinv_slope(y); }}).with_pole(0, where_infinite);
  t.define("erfcinv", {[](V g, V y) { return -g * erfinv_slope(y); }}).with_pole(0, where_infinite);
  t.define("ndtri", {[](V g, V y) { return g * (exp(y * y * 0.5) * (sqrt2 / inv_sqrtpi)); }})
      .with_pole(0, where_infinite);
}

void add_gamma(RuleTable& t) {
  using enum Kind;
  t.define("gamma", unbounded, {[](V g, V y, V x) { return g * (y * digamma(x)); }});
  t.define("gammaln", unbounded, {[](V g, V, V x) { return g * digamma(x); }});
  t.define("digamma", unbounded, {[](V g, V, V x) { return g * op<"trigamma">({x}); }});
  t.define("trigamma", unbounded, {of_trigamma});
  t.define("beta", unbounded,
           {[](V g, V y, V a, V b) { return g * (y * log_beta_slope(a, b, g.dtype)); },
            [](V g, V y, V a, V b) { return g * (y * log_beta_slope(b, a, g.dtype)); }});
  t.define("betaln", unbounded,
           {[](V g, V, V a, V b) { return g * log_beta_slope(a, b, g.dtype); },
            [](V g, V, V a, V b) { return g * log_beta_slope(b, a, g.dtype); }});
}

void add_distributions(RuleTable& t) {
  using enum Kind;
  t.define("incomplete_gamma", unbounded,
           {of_gamma_shape,
            [](V g, V, V a, V x, V upper) {
              return signed_by_tail(g, upper) * op<"gamma_density">({a, x});
            },
            kFlat});
  t.define("incomplete_beta", unbounded,
           {of_beta_shape, of_beta_shape,
            [](V g, V, V a, V b, V x, V upper) {
              return signed_by_tail(g, upper) * op<"beta_density">({a, b, x});
            },
            kFlat});
  t.define("stdtr", unbounded, {of_freedom, of_student});
  t.define("gamma_density", unbounded,
           {[](V g, V y, V a, V x) {
              const Value power = op<"xlogy">({y, x});
              return g * (power - y * digamma(a));
            },
            [](V g, V y, V a, V x) { return g * (y * (power_slope(a, x) - 1)); }});
  t.define("beta_density", unbounded,
           {[](V g, V y, V a, V b, V x) {
              const Value power = op<"xlogy">({y, x});
              return g * (power - y * log_beta_slope(a, b, g.dtype));
            },
            [](V g, V y, V a, V b, V x) {
              const Value power = op<"xlog1py">({y, -x});
              return g * (power - y * log_beta_slope(b, a, g.dtype));
            },
            [](V g, V y, V a, V b, V x) {
              const Value rising = power_slope(a, x);
              return g * (y * (rising - power_slope(b, 1 - x)));
            }});
}

void add_logarithms(RuleTable& t) {
  using enum Kind;
  t.define("logit", {[](V g, V, V p) { return g / (p * (1 - p)); }}).with_pole(0, where_infinite);
  t.define("log_expit", {[](V g, V, V x) { return g * op<"sigmoid">({-x}); }});
  t.define("xlogy", unbounded,
           {[](V g, V, V, V y) { return g * log(y); },
            [](V g, V, V x, V y) { return g * quotient(x, y); }});
  t.define("xlog1py", unbounded,
           {[](V g, V, V, V y) { return g * log1p(y); },
            [](V g, V, V x, V y) { return g * quotient(x, y + 1); }});
  t.define("entr", unbounded, {[](V g, V, V x) { return -g * (log(x) + 1); }});
  t.define("rel_entr", unbounded,
           {[](V g, V, V x, V y) { return g * (log(quotient(x, y)) + 1); },
            [](V g, V, V x, V y) { return -g * quotient(x, y); }});
}

void add_bessel(RuleTable& t) {
  using enum Kind;
  t.define("i0", unbounded, {[](V g, V, V x) { return g * op<"i1">({x}); }});
  t.define("i1", unbounded, {of_i1});
  t.define("i0e", {of_i0e});
  t.define("i1e", {of_i1e});
}

}  // namespace

void add_special_rules(RuleTable& table) {
  for (const auto add : {add_normal, add_gamma, add_distributions, add_logarithms, add_bessel})
    add(table);
}

}  // namespace ndb::gradient
