// Reductions that treat NaN as a missing value. Where no value is left, all but sums give NaN.
#include "functions/functions.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

auto nan_as(const Argument& number) {
  return [=](const Value& given) { return where(isnan(given), number, given); };
}

Value nansum(const Value& x, const Axes& axis, MaybeDType dtype, bool keepdims) {
  const auto terms = [&](const Value& given) { return as(nan_as(false)(given), dtype); };
  return as(reduced<"sum">(x, {}, axes_or_all(x, axis), keepdims, terms), dtype);
}

Value present(const Value& x, const Axes& axis, bool keepdims) {
  const auto is_number = [](const Value& each) { return equal(each, each); };
  return cast(reduced<"sum">(x, {}, axes_or_all(x, axis), keepdims, is_number), x.dtype);
}

Value nanmean(const Value& given, const Axes& axis, bool keepdims) {
  const Value x = as_floats(given);
  return nansum(x, axis, {}, keepdims) / present(x, axis, keepdims);
}

Value nanvar(const Value& given, const Axes& axis, const Number& ddof, bool keepdims) {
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

Value nanstd(const Value& x, const Axes& axis, const Number& ddof, bool keepdims) {
  Value spread = sqrt(nanvar(x, axis, ddof, keepdims));
  if (!is_differentiated(spread) || x.count() == 0) return spread;
  const Value same =
      equal(nan_extreme<true>(x, axis, keepdims), nan_extreme<false>(x, axis, keepdims));
  return flat_where(same | equal(spread, 0), spread);
}

}  // namespace

void add_nan_reductions(Table& table) {
  table.add<nansum>("nansum(x, /, axis=None, *, dtype=None, keepdims=False)",
                    "The sum of the elements that are not NaN.");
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
}

}  // namespace ndb::functions
