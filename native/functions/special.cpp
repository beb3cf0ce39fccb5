// Special functions, named as in scipy.special.
#include "functions/functions.h"
#include "functions/table.h"
#include "ops/rules.h"

namespace ndb::functions {
namespace {

// As in SciPy, integers of any width give float64: in float32, gamma would overflow at 36.
class Real {
 public:
  explicit Real(const Argument& given) : argument_(given) {
    if (given.plain || (!is_integer(given.dtype) && given.dtype != DType::boolean)) return;
    converted_ = cast(given, DType::float64);
    argument_ = converted_;
  }
  Real(const Real&) = delete;
  Real& operator=(const Real&) = delete;

  const Argument& operator*() const { return argument_; }

 private:
  Value converted_;
  Argument argument_;
};

// Not inlined, since each would then be compiled for every function.
[[gnu::noinline]] Value of_one(const Op& op, const Argument& x, Out out) {
  return run(op, std::array{*Real(x)}, kNoAttributes, out);
}

[[gnu::noinline]] Value of_two(const Op& op, const Argument& x, const Argument& y, Out out) {
  return run(op, std::array{*Real(x), *Real(y)}, kNoAttributes, out);
}

template <OpName kName>
Value unary(const Argument& x, Out out) {
  return of_one(entry<kName>(), x, out);
}

template <OpName kName>
Value binary(const Argument& x, const Argument& y, Out out) {
  return of_two(entry<kName>(), x, y, out);
}

enum Tail : uint8_t { kLower, kUpper };

template <Tail kTail>
Value gammainc(const Argument& a, const Argument& x, Out out) {
  return op<"incomplete_gamma">({*Real(a), *Real(x), double{kTail}}, {}, out);
}

template <Tail kTail>
Value betainc(const Argument& a, const Argument& b, const Argument& x, Out out) {
  return op<"incomplete_beta">({*Real(a), *Real(b), *Real(x), double{kTail}}, {}, out);
}

template <Tail kTail>
Value chdtr(const Argument& v, const Argument& x, Out out) {
  const Real freedom(v);
  const Real point(x);
  const DType dtype = as_float(common_dtype(std::array{(*freedom).operand(), (*point).operand()}));
  const Value shape = cast(*freedom, dtype) * 0.5;
  return gammainc<kTail>(shape, cast(*point, dtype) * 0.5, out);
}

template <OpName kName>
Value over_axes(const Value& given, const Axes& axis) {
  const Value x = as_floats(given);
  const Dims axes = axes_or_all(x, axis);
  if (axes.size() == 1) return op<kName>({x}, {{"axis", axes[0]}});
  const int64_t kept = x.rank() - axes.size();
  const Dims last = axis_range(kept, axes.size());
  const Value moved = moveaxis(x, axes, last);
  const Dims lines =
      permuted(moved.shape, axis_range(0, kept)) + Dims{permuted(x.shape, axes).product()};
  const Value result = op<kName>({reshape(moved, lines)}, {{"axis", -1}});
  return moveaxis(reshape(result, moved.shape), last, axes);
}

Value plain_logsumexp(const Value& given, const Axes& axis, bool keepdims) {
  const Value x = as_floats(given);
  const Dims axes = axes_or_all(x, axis);
  if (x.count() == 0) return op<"log">({sum(x, axes, {}, keepdims)});
  const Value largest = max(x, axes, true);
  // The terms that are 1 are counted apart, since the others could round away beside them.
  const auto is_largest = [&](const Value& each) { return equal(each, largest); };
  const Value rest = reduced<"sum">(x, {largest}, axes, true, [&](const Value& each) {
    return where(is_largest(each), 0, op<"exp">({each - largest}));
  });
  const Value ones = reduced<"sum">(x, {largest}, axes, true, is_largest);
  Value result = op<"log1p">({cast(ones - 1, x.dtype) + rest}) + largest;
  if (is_differentiated(result)) {  // counted, those terms would have no second derivative
    const Value finite = isfinite(largest);
    const Value plain = sum(op<"exp">({where(finite, x - stopped(largest), 0)}), axes, {}, true);
    result = with_gradient_of(result, where(finite, op<"log">({plain}), largest));
  }
  return keepdims ? result : squeeze(result, axes);
}

// sum(b * exp(a)) is total * exp(shift).
struct WeightedSum {
  WeightedSum(const Value& a, const Argument& b, const Axes& axis, bool keepdims) {
    const Value powers = as_floats(a);
    // An exponent whose weight is 0 counts for nothing, even if it is NaN.
    const Value unused = equal(b, 0);
    const Value counted = where(unused, -kInfinity, powers);
    const Dims axes = axes_or_all(counted, axis);
    shift = counted.count() == 0 ? sum(counted, axes, {}, true) : max(counted, axes, true);
    shift = stopped(where(isfinite(shift), shift, 0));
    const Value terms = op<"exp">({powers - shift});
    total = sum(where(unused & ~isfinite(terms), 0, terms) * b, axes, {}, keepdims);
    if (!keepdims) shift = squeeze(shift, axes);
  }

  Value total;
  Value shift;
};

Value logsumexp(const Value& a, const Axes& axis, const std::optional<Argument>& b, bool keepdims) {
  if (!b) return plain_logsumexp(a, axis, keepdims);
  const WeightedSum sum(a, *b, axis, keepdims);
  return op<"log">({sum.total}) + sum.shift;
}

Values signed_logsumexp(const Value& a, const Axes& axis, const std::optional<Argument>& b,
                        bool keepdims) {
  if (!b) {
    const Value log = plain_logsumexp(a, axis, keepdims);
    return {log, where(isnan(log), log, log > -kInfinity)};
  }
  const WeightedSum sum(a, *b, axis, keepdims);
  return {op<"log">({abs(sum.total)}) + sum.shift, op<"sign">({sum.total})};
}

void add_normal(Table& table) {
  table.add<unary<"erf">>("special.erf(x, /, *, out=None)", "The error function.");
  table.add<unary<"erfc">>("special.erfc(x, /, *, out=None)",
                           "`1 - erf(x)`, accurate for large `x`.");
  table.add<unary<"erfcx">>("special.erfcx(x, /, *, out=None)",
                            "`exp(x**2) * erfc(x)`, which does not underflow.");
  table.add<unary<"erfinv">>("special.erfinv(y, /, *, out=None)", "The inverse of `erf`.");
  table.add<unary<"erfcinv">>("special.erfcinv(y, /, *, out=None)", "The inverse of `erfc`.");
  table.add<unary<"ndtr">>(
      "special.ndtr(x, /, *, out=None)",
      "The standard normal distribution function, accurate in its lower tail.");
  table.add<unary<"log_ndtr">>("special.log_ndtr(x, /, *, out=None)",
                               "`log(ndtr(x))`, accurate in both tails.");
  table.add<unary<"ndtri">>("special.ndtri(p, /, *, out=None)",
                            "The standard normal quantile: the inverse of `ndtr`.");
}

void add_gamma(Table& table) {
  table.add<unary<"gamma">>("special.gamma(x, /, *, out=None)",
                            "The gamma function, which is `(x - 1)!` at whole numbers.");
  table.add<unary<"gammaln">>("special.gammaln(x, /, *, out=None)",
                              "`log(abs(gamma(x)))`, with no overflow on the way.");
  table.add<unary<"digamma">>("special.digamma(x, /, *, out=None)", "The derivative of `gammaln`.");
  table.add<unary<"digamma">>("special.psi(x, /, *, out=None)", "Another name for `digamma`.");
  table.add<binary<"beta">>("special.beta(a, b, /, *, out=None)",
                            "`gamma(a) * gamma(b) / gamma(a + b)`, with no overflow on the way.");
  table.add<binary<"betaln">>("special.betaln(a, b, /, *, out=None)",
                              "`log(abs(beta(a, b)))`, accurate however unequal the two are.");
}

void add_distributions(Table& table) {
  table.add<gammainc<kLower>>("special.gammainc(a, x, /, *, out=None)",
                              "The regularised lower incomplete gamma function: the distribution "
                              "function at `x` of a gamma variable of shape `a`.");
  table.add<gammainc<kUpper>>("special.gammaincc(a, x, /, *, out=None)",
                              "`1 - gammainc(a, x)`, accurate where it is small.");
  table.add<betainc<kLower>>("special.betainc(a, b, x, /, *, out=None)",
                             "The regularised incomplete beta function: the distribution function "
                             "at `x` of a beta variable of shapes `a` and `b`.");
  table.add<betainc<kUpper>>("special.betaincc(a, b, x, /, *, out=None)",
                             "`1 - betainc(a, b, x)`, accurate where it is small.");
  table.add<chdtr<kLower>>("special.chdtr(v, x, /, *, out=None)",
                           "The chi-square distribution function, with `v` degrees of freedom.");
  table.add<chdtr<kUpper>>("special.chdtrc(v, x, /, *, out=None)",
                           "`1 - chdtr(v, x)`, accurate where it is small.");
  table.add<binary<"stdtr">>("special.stdtr(df, t, /, *, out=None)",
                             "Student's distribution function, with `df` degrees of freedom.");
}

void add_logarithms(Table& table) {
  table.add<unary<"sigmoid">>("special.expit(x, /, *, out=None)",
                              "`1 / (1 + exp(-x))`, accurate for large negative `x`.");
  table.add<unary<"log_expit">>("special.log_expit(x, /, *, out=None)",
                                "`log(expit(x))`, accurate in both tails.");
  table.add<unary<"logit">>("special.logit(p, /, *, out=None)",
                            "`log(p / (1 - p))`: the inverse of `expit`.");
  table.add<binary<"xlogy">>("special.xlogy(x, y, /, *, out=None)",
                             "`x * log(y)`, but 0 where `x` is 0 and `y` is not NaN.");
  table.add<binary<"xlog1py">>("special.xlog1py(x, y, /, *, out=None)",
                               "`x * log1p(y)`, but 0 where `x` is 0 and `y` is not NaN.");
  table.add<unary<"entr">>("special.entr(x, /, *, out=None)",
                           "`-x * log(x)`, but 0 at 0, and minus infinity below.");
  table.add<binary<"rel_entr">>("special.rel_entr(x, y, /, *, out=None)",
                                "`x * log(x / y)` for positive `x` and `y`. It is 0 where `x` is 0 "
                                "and `y` is not negative, and infinity elsewhere.");
  table.add<over_axes<"softmax">>("special.softmax(x, axis=None)",
                                  "`exp(x) / sum(exp(x))`, with no overflow on the way.");
  table.add<over_axes<"log_softmax">>(
      "special.log_softmax(x, axis=None)",
      "The logarithm of `softmax`, accurate where that would round to 0 or 1.");
  table.add<plain_logsumexp>("logsumexp(x, /, axis=None, *, keepdims=False)",
                             "`log(sum(exp(x)))`, with no overflow or underflow on the way.");
  table.add<logsumexp>("special.logsumexp(a, axis=None, b=None, keepdims=False)",
                       "`log(sum(b * exp(a)))`, with no overflow or underflow on the way.");
  table.add<signed_logsumexp>("internal.signed_logsumexp(a, axis, b, keepdims) -> tuple",
                              "The `logsumexp` of the sum's size, and the sum's sign.");
}

void add_bessel(Table& table) {
  table.add<unary<"i0">>("special.i0(x, /, *, out=None)",
                         "The modified Bessel function of the first kind, of order 0.");
  table.add<unary<"i1">>("special.i1(x, /, *, out=None)",
                         "The modified Bessel function of the first kind, of order 1.");
  table.add<unary<"i0e">>("special.i0e(x, /, *, out=None)",
                          "`exp(-abs(x)) * i0(x)`, which does not overflow.");
  table.add<unary<"i1e">>("special.i1e(x, /, *, out=None)",
                          "`exp(-abs(x)) * i1(x)`, which does not overflow.");
}

}  // namespace

void add_special(Table& table) {
  for (const auto add : {add_normal, add_gamma, add_distributions, add_logarithms, add_bessel})
    add(table);
}

}  // namespace ndb::functions
