// Whether two arrays agree.
#include "functions/functions.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

Value isclose(const Argument& x1, const Argument& x2, const Number& rtol, const Number& atol,
              bool equal_nan) {
  // Integers must not wrap, and a plain number still takes the other's float dtype.
  const Value floats = as_floats(x2.plain ? cast(x2, DType::float64) : as_array(x2));
  return fused(floats, {x1, rtol, atol}, [&](const Value& each) {
    const Argument target = !x2.plain        ? Argument(each)
                            : x2.is_number() ? Argument(x2.number.as<double>())
                                             : x2;
    const Value distance = abs(x1 - target);
    Value tolerance = atol + rtol * abs(each);
    if (x2.plain && rtol.plain && atol.plain) tolerance = as(tolerance, distance.dtype);
    const Value close = ((distance <= tolerance) & isfinite(each)) | equal(x1, target);
    return equal_nan ? close | (isnan(x1) & isnan(each)) : close;
  });
}

bool allclose(const Argument& x1, const Argument& x2, const Number& rtol, const Number& atol,
              bool equal_nan) {
  return truth(all(isclose(x1, x2, rtol, atol, equal_nan), {}));
}

bool array_equal(const Value& x1, const Value& x2, bool equal_nan) {
  if (x1.shape != x2.shape) return false;
  const Value same = equal(x1, x2);
  return truth(all(equal_nan ? same | (isnan(x1) & isnan(x2)) : same, {}));
}

}  // namespace

void add_comparison(Table& table) {
  table.add<isclose>(
      "isclose(x1, x2, /, rtol=1e-05, atol=1e-08, equal_nan=False)",
      "Whether `abs(x1 - x2) <= atol + rtol * abs(x2)`, or both are the same infinity.");
  table.add<allclose>("allclose(x1, x2, /, rtol=1e-05, atol=1e-08, equal_nan=False)",
                      "Whether `isclose` holds everywhere.");
  table.add<array_equal>("array_equal(x1, x2, /, equal_nan=False)",
                         "Whether the shapes are the same and the elements are equal.");
}

}  // namespace ndb::functions
