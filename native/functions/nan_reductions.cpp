// Reductions that treat NaN as a missing value. Where no value is left, all but sums give NaN.
#include "functions/functions.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

Value nan_replaced(const Value& x, const Argument& number) {
  return fused(x, {}, [&](const Value& given) { return where(isnan(given), number, given); });
}

Value nansum(const Value& x, const Axes& axis, MaybeDType dtype, bool keepdims) {
  return sum(nan_replaced(x, false), axis, dtype, keepdims);
}

Value present(const Value& x, const Axes& axis, bool keepdims) {
  return cast(sum(equal(x, x), axis, {}, keepdims), x.dtype);
}

Value nanmean(const Value& given, const Axes& axis, bool keepdims) {
  const Value x = as_floats(given);
  return nansum(x, axis, {}, keepdims) / present(x, axis, keepdims);
}

Value nanvar(const Value& given, const Axes& axis, const Number& ddof, bool keepdims) {
  const Value x = as_floats(given);
  const Value centre = nanmean(x, axis, true);
  const Value squares = fused(x, {centre}, [&](const Value& each) {
    return op<"square">({where(isnan(each), 0, each - centre)});
  });
  const Value freedom = present(x, axis, keepdims) - cast(ddof, x.dtype);
  return sum(squares, axis, {}, keepdims) / where(freedom > 0, freedom, kNaN);
}

template <bool kLargest>
Value nan_extreme(const Value& x, const Axes& axis, bool keepdims) {
  const auto reduce = kLargest ? max : min;
  if (!is_float(x.dtype)) return reduce(x, axis, keepdims);
  const double neutral = kLargest ? -kInfinity : kInfinity;
  Value found = reduce(nan_replaced(x, neutral), axis, keepdims);
  // Only a line that gave the neutral value can have had no other.
  if (!x.traced() && x.device == Device::cpu && !truth(any(equal(found, neutral), {})))
    return found;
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
