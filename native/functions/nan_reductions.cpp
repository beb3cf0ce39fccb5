// Reductions that treat NaN as a missing value. Where no value is left, all but sums give NaN.
#include "functions/complex.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

auto nan_as(const Argument& number) {
  return [=](const Value& given) { return where(isnan(given), number, given); };
}

template <OpName kName, bool kNeutral>
Value nan_total(const Value& x, const Axes& axis, MaybeDType dtype, bool keepdims) {
  if (dtype && is_complex(*dtype) && !is_complex(x.dtype))  // a fused formula stays real
    return nan_total<kName, kNeutral>(cast(x, *dtype), axis, dtype, keepdims);
  const auto terms = [&](const Value& given) { return as(nan_as(kNeutral)(given), dtype); };
  return as(reduced<kName>(x, {}, axes_or_all(x, axis), keepdims, terms), dtype);
}

constexpr auto nansum = nan_total<"sum", false>;

template <OpName kName, bool kNeutral>
Value nan_scan(const Value& x, MaybeAxis axis, MaybeDType dtype) {
  const Value terms = fused(axis ? with_rank(x, 1) : ravel(x), {}, nan_as(kNeutral));
  return as(op<kName>({as(terms, dtype)}, {{"axis", axis.value_or(0)}}), dtype);
}

Value present(const Value& x, const Axes& axis, bool keepdims) {
  const auto is_number = [](const Value& each) { return equal(each, each); };
  return cast(reduced<"sum">(x, {}, axes_or_all(x, axis), keepdims, is_number),
              real_dtype(x.dtype));
}

Value nanmean(const Value& given, const Axes& axis, bool keepdims) {
  const Value x = as_inexact(given);
  return nansum(x, axis, {}, keepdims) / present(x, axis, keepdims);
}

Value nanvar(const Value& given, const Axes& axis, const Number& ddof, bool keepdims) {
  if (is_complex(given.dtype)) {
    const Value missing = isnan(given);
    const auto of_part = [&](const Value& part) {
      return nanvar(where(missing, kNaN, part), axis, ddof, keepdims);
    };
    const Value of_real = of_part(real_part(given));
    return of_real + of_part(imaginary_part(given));
  }
  const Value x = as_floats(given);
  const Value centre = nanmean(x, axis, true);
  const Value total = reduced<"sum">(
      x, {centre}, axes_or_all(x, axis), keepdims,
      [&](const Value& each) { return op<"square">({where(isnan(each), 0, each - centre)}); });
  const Value freedom = present(x, axis, keepdims) - cast(ddof, x.dtype);
  return total / where(freedom > 0, freedom, kNaN);
}

template <bool kLargest>
Value nan_extreme(const Value& x, const Axes& axis, bool keepdims) {
  if (!is_float(x.dtype)) return (kLargest ? max : min)(x, axis, keepdims);
  const double neutral = kLargest ? -kInfinity : kInfinity;
  Value found = reduced<kLargest ? OpName("max") : OpName("min")>(x, {}, axes_or_all(x, axis),
                                                                  keepdims, nan_as(neutral));
  // Only a line that gave the neutral value can have had no other.
  if (is_on_host(x) && !truth(any(equal(found, neutral), {}))) return found;
  return where(all(isnan(x), axis, keepdims), kNaN, found);
}

template <bool kLargest>
Value nan_position(const Value& given, MaybeAxis axis, bool keepdims) {
  const Value x = axis ? given : ravel(given);
  const Dims axes{axis.value_or(0)};
  const bool keeps_axis = axis && keepdims;
  const Value numbers =
      is_float(x.dtype) ? fused(x, {}, nan_as(kLargest ? -kInfinity : kInfinity)) : x;
  const Value found = op<kLargest ? OpName("argmax") : OpName("argmin")>(
      {numbers}, {{"axis", axes}, {"keepdims", keeps_axis}});
  const Value has_number =
      reduced<"max">(x, {}, axes, keeps_axis, [](const Value& each) { return equal(each, each); });
  return with_rank(checked(found, has_number, "a line has nothing but NaN"),
                   keepdims ? given.rank() : 0);
}

Value nanstd(const Value& x, const Axes& axis, const Number& ddof, bool keepdims) {
  Value spread = sqrt(nanvar(x, axis, ddof, keepdims));
  if (!is_differentiated(spread) || x.count() == 0) return spread;
  if (is_complex(x.dtype)) return flat_where(equal(spread, 0), spread);
  const Value same =
      equal(nan_extreme<true>(x, axis, keepdims), nan_extreme<false>(x, axis, keepdims));
  return flat_where(same | equal(spread, 0), spread);
}

}  // namespace

void add_nan_reductions(Table& table) {
  table.add<nansum>("nansum(x, /, axis=None, *, dtype=None, keepdims=False)",
                    "The sum of the elements that are not NaN.");
  table.add<nan_total<"prod", true>>("nanprod(x, /, axis=None, *, dtype=None, keepdims=False)",
                                     "The product of the elements that are not NaN.");
  table.add<nan_scan<"cumulative_sum", false>>("nancumsum(x, /, axis=None, dtype=None)",
                                               "`cumsum`, with NaN as 0.");
  table.add<nan_scan<"cumulative_prod", true>>("nancumprod(x, /, axis=None, dtype=None)",
                                               "`cumprod`, with NaN as 1.");
  table.add<nanmean>("nanmean(x, /, axis=None, *, keepdims=False)",
                     "The mean of the elements that are not NaN.");
  table.add<nanvar>("nanvar(x, /, axis=None, *, ddof=0, keepdims=False)",
                    "The variance of the elements that are not NaN, over their count less `ddof`.");
  table.add<nanstd>("nanstd(x, /, axis=None, *, ddof=0, keepdims=False)",
                    "The square root of `nanvar`.");
  table.add<nan_extreme<true>>("nanmax(x, /, axis=None, *, keepdims=False)",
                               "The largest element that is not NaN.");
  table.add<nan_extreme<false>>("nanmin(x, /, axis=None, *, keepdims=False)",
                                "The smallest element that is not NaN.");
  table.add<nan_position<true>>(
      "nanargmax(x, /, axis=None, *, keepdims=False)",
      "`argmax`, with NaN as minus infinity. A line of nothing but NaN is an error.");
  table.add<nan_position<false>>(
      "nanargmin(x, /, axis=None, *, keepdims=False)",
      "`argmin`, with NaN as infinity. A line of nothing but NaN is an error.");
}

}  // namespace ndb::functions
