// Whether two arrays agree.
#include "functions/complex.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

// Gives `use` the floats of `x2`, and the formula that says whether each is close.
template <class Use>
auto with_closeness(const Argument& x1, const Argument& x2, const Number& rtol, const Number& atol,
                    bool equal_nan, const Use& use) {
  // Integers must not wrap, and a plain number still takes the other's float dtype.
  const Value floats =
      as_inexact(x2.plain ? cast(x2, promote(x2.dtype, DType::float64)) : as_array(x2));
  return use(floats, [&](const Value& each) {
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

// Whether a formula of `x` and the others is true everywhere. It stops soon after it is not.
template <class Formula>
bool holds(const Value& x, std::initializer_list<Argument> others, const Formula& formula) {
  Dims shape = x.shape;
  for (const Argument& other : others) shape = broadcast_shapes(shape, other.shape());
  if (shape.product() == 0) return truth(all(formula(x), {}));
  return truth(reduced<"min">(x, others, axes_in_order(shape.size()), false, formula));
}

Value isclose(const Argument& x1, const Argument& x2, const Number& rtol, const Number& atol,
              bool equal_nan) {
  return with_closeness(x1, x2, rtol, atol, equal_nan, [&](const Value& x, const auto& formula) {
    return fused(x, {x1, rtol, atol}, formula);
  });
}

bool allclose(const Argument& x1, const Argument& x2, const Number& rtol, const Number& atol,
              bool equal_nan) {
  return with_closeness(x1, x2, rtol, atol, equal_nan, [&](const Value& x, const auto& formula) {
    return holds(x, {x1, rtol, atol}, formula);
  });
}

bool array_equal(const Value& x1, const Value& x2, bool equal_nan) {
  return x1.shape == x2.shape && holds(x1, {x2}, [&](const Value& each) {
           const Value same = equal(each, x2);
           return equal_nan ? same | (isnan(each) & isnan(x2)) : same;
         });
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
