// Functions that combine the elements along some axes, or along all of them.
#include "functions/complex.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

template <OpName kName>
Value reduce(const Value& x, const Axes& axis, bool keepdims) {
  return op<kName>({x}, {{"axes", axis ? *axis : axes_in_order(x.rank())}, {"keepdims", keepdims}});
}

// The same for `x` as another dtype, in which it is not stored.
template <OpName kName>
Value reduce_converted(const Value& x, DType dtype, const Axes& axis, bool keepdims) {
  if (x.dtype == dtype || is_complex(dtype))
    return reduce<kName>(build::as(x, dtype), axis, keepdims);
  return reduced<kName>(x, {}, axis ? *axis : axes_in_order(x.rank()), keepdims,
                        [&](const Value& each) { return cast(each, dtype); });
}

template <OpName kName>
Value reduce_as(const Value& x, const Axes& axis, MaybeDType dtype, bool keepdims) {
  if (!dtype) return reduce<kName>(x, axis, keepdims);
  return as(reduce_converted<kName>(x, *dtype, axis, keepdims), dtype);
}

Value count_nonzero(const Value& x, const Axes& axis, bool keepdims) {
  return reduce_converted<"sum">(x, DType::boolean, axis, keepdims);
}

Value var(const Value& x, const Axes& axis, const Number& correction,
          const std::optional<Number>& ddof, bool keepdims) {
  require(!ddof || !read(correction, "given beside `ddof`").as<bool>(),
          "give `correction` or `ddof`, not both");
  return op<"variance">({x, ddof.value_or(correction)},
                        {{"axes", axes_or_all(x, axis)}, {"keepdims", keepdims}});
}

Value deviation(const Value& x, const Axes& axis, const Number& correction,
                const std::optional<Number>& ddof, bool keepdims) {
  Value spread = sqrt(var(x, axis, correction, ddof, keepdims));
  if (!is_differentiated(spread) || x.count() == 0) return spread;
  // The mean of equal values may round, which leaves them a spread that is not quite 0.
  const auto is_level = [&](const Value& part) {
    return equal(max(part, axis, keepdims), min(part, axis, keepdims));
  };
  Value same = is_level(real_part(x));
  if (is_complex(x.dtype)) same = same & is_level(imaginary_part(x));
  return flat_where(same | equal(spread, 0), spread);
}

// One position along an axis of `x`, filled with `value`.
Value border(const Value& x, int64_t axis, const Argument& value) {
  return filled(x.shape.with(normalize_axis(axis, x.rank()), 1), value, value.dtype, x.device);
}

template <OpName kName, bool kInitial>
Value scan(const Value& x, MaybeAxis given_axis, MaybeDType dtype, bool include_initial) {
  require(given_axis || x.rank() <= 1, "needs an axis for an array of shape ", x.shape);
  const int64_t axis = given_axis.value_or(0);
  const Value totals = op<kName>({with_rank(as(x, dtype), 1)}, {{"axis", axis}});
  if (!include_initial) return as(totals, dtype);
  return as(concat({border(totals, axis, kInitial), totals}, axis), dtype);
}

template <OpName kName>
Value flat_scan(const Value& x, MaybeAxis axis, MaybeDType dtype) {
  return scan<kName, false>(axis ? x : ravel(x), axis, dtype, false);
}

// What `diff` puts at an end of the axis. A number promotes as it does in arithmetic.
Value end_of(const Value& x, int axis, const Argument& given) {
  const Value end = where(true, given, Argument(Scalar(false), x.dtype));
  return end.rank() > 0 ? end : border(x, axis, end);
}

Value diff(const Value& x, int64_t n, int64_t given_axis, const std::optional<Argument>& prepend,
           const std::optional<Argument>& append) {
  require(n >= 0, "n cannot be negative, got ", n);
  const int axis = normalize_axis(given_axis, x.rank());
  Value result = x;
  if (prepend || append) {
    Values parts;
    if (prepend) parts.push_back(end_of(x, axis, *prepend));
    parts.push_back(x);
    if (append) parts.push_back(end_of(x, axis, *append));
    result = concat(parts, axis);
  }
  const int64_t rounds = std::min(n, result.shape[axis]);
  if (result.count() == 0) return copy(along(result, axis, rounds));
  for (int64_t round = 0; round < rounds; ++round) result = differences(result, axis);
  return rounds > 0 ? result : copy(result);
}

}  // namespace

Value sum(const Value& x, const Axes& axis, MaybeDType dtype, bool keepdims) {
  return reduce_as<"sum">(x, axis, dtype, keepdims);
}

Value mean(const Value& x, const Axes& axis, MaybeDType dtype, bool keepdims) {
  const DType natural = is_inexact(x.dtype) ? x.dtype : DType::float64;
  const DType wanted = dtype.value_or(natural);
  if (!is_on_host(x) || wanted == x.dtype || !is_float(wanted) ||
      x.count() < ChainBuilder::kFewestTerms)
    return as(reduce<"mean">(as(x, dtype), axis, keepdims), dtype);
  // A float64 sum of narrow integers is exact, so their faster sum gives the same.
  const bool is_exact = !is_inexact(x.dtype) && wanted == DType::float64 &&
                        x.count() < int64_t{1} << std::max<int64_t>(53 - 8 * size_of(x.dtype), 0);
  const Value total = is_exact ? cast(reduce<"sum">(x, axis, keepdims), wanted)
                               : reduce_converted<"sum">(x, wanted, axis, keepdims);
  const int64_t terms = x.count() / total.count();
  return op<"divide">({total, static_cast<double>(terms)}, {}, &total);
}

Value max(const Value& x, const Axes& axis, bool keepdims) {
  return reduce<"max">(x, axis, keepdims);
}

Value min(const Value& x, const Axes& axis, bool keepdims) {
  return reduce<"min">(x, axis, keepdims);
}

Value any(const Value& x, const Axes& axis, bool keepdims) {
  if (x.count() == 0) return reduce_converted<"sum">(x, DType::boolean, axis, keepdims) > 0;
  return reduce_converted<"max">(x, DType::boolean, axis, keepdims);
}

Value all(const Value& x, const Axes& axis, bool keepdims) {
  if (x.count() == 0) return reduce_converted<"prod">(x, DType::boolean, axis, keepdims) > 0;
  return reduce_converted<"min">(x, DType::boolean, axis, keepdims);
}

Value sum_of_sizes(const Value& x, const Dims& axes, bool keepdims) {
  return reduced<"sum">(x, {}, axes, keepdims, [](const Value& each) { return abs(each); });
}

Value differences(const Value& x, int axis) {
  const Value later = along(x, axis, 1);
  const Value earlier = along(x, axis, 0, -1);
  return x.dtype == DType::boolean ? not_equal(later, earlier) : later - earlier;
}

void add_reductions(Table& table) {
  table.add<sum>("sum(x, /, axis=None, *, dtype=None, keepdims=False)",
                 "The sum, taken pairwise. Integers add up in 64 bits unless `dtype` is given.");
  table.add<reduce_as<"prod">>(
      "prod(x, /, axis=None, *, dtype=None, keepdims=False)",
      "The product. Integers multiply in 64 bits unless `dtype` is given.");
  table.add<max>("max(x, /, axis=None, *, keepdims=False)",
                 "The largest element, or NaN if there is one.");
  table.add<min>("min(x, /, axis=None, *, keepdims=False)",
                 "The smallest element, or NaN if there is one.");
  table.add<any>("any(x, /, axis=None, *, keepdims=False)", "Whether some element is not zero.");
  table.add<all>("all(x, /, axis=None, *, keepdims=False)", "Whether no element is zero.");
  table.add<count_nonzero>("count_nonzero(x, /, axis=None, *, keepdims=False)",
                           "How many elements are not zero.");
  table.add<mean>("mean(x, /, axis=None, *, dtype=None, keepdims=False)",
                  "The arithmetic mean; float64 for integers.");
  table.add<var>("var(x, /, axis=None, *, correction=0, ddof=None, keepdims=False)",
                 "The variance, over a count reduced by `correction`, which NumPy calls `ddof`.");
  table.add<deviation>("std(x, /, axis=None, *, correction=0, ddof=None, keepdims=False)",
                       "The standard deviation: the square root of `var`.");
  table.add<scan<"cumulative_sum", false>>(
      "cumulative_sum(x, /, axis=None, *, dtype=None, include_initial=False)",
      "The running sums along an axis, after a zero with `include_initial`.");
  table.add<scan<"cumulative_prod", true>>(
      "cumulative_prod(x, /, axis=None, *, dtype=None, include_initial=False)",
      "The running products along an axis, after a one with `include_initial`.");
  table.add<flat_scan<"cumulative_sum">>("cumsum(x, /, axis=None, dtype=None)",
                                         "`cumulative_sum`, by default of the flattened array.");
  table.add<flat_scan<"cumulative_prod">>("cumprod(x, /, axis=None, dtype=None)",
                                          "`cumulative_prod`, by default of the flattened array.");
  table.add<diff>(
      "diff(x, /, n=1, axis=-1, *, prepend=None, append=None)",
      "The differences between neighbours, taken `n` times; for bool, whether they differ.");
}

}  // namespace ndb::functions
