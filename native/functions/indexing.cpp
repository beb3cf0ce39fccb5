// Functions that take elements by position, or find positions.
#include "functions/functions.h"
#include "functions/table.h"

namespace ndb::functions {

Value as_indices(const Value& given) {
  // An empty list has no integers to show what it is.
  return given.is(NDB_IS_LITERAL) && given.count() == 0 ? cast(given, DType::int64) : given;
}

Value take(const Value& x, const Value& indices, MaybeAxis axis) {
  if (!axis) return take(ravel(x), indices, 0);
  return op<"gather">({x, as_indices(indices)}, {{"axis", *axis}});
}

Value take_along_axis(const Value& x, const Value& indices, MaybeAxis axis) {
  if (!axis) return take_along_axis(ravel(x), indices, 0);
  return op<"take_along">({x, as_indices(indices)}, {{"axis", *axis}});
}

Value flatnonzero(const Value& x) {
  const Value mask = as(x, DType::boolean);
  const Scalar count = read(sum(mask, {}),
                            "a mask, or the input of nonzero or unique, where the result's shape "
                            "depends on the values");
  // A tracer's guess may be too high.
  return op<"find">({mask}, {{"count", std::min(count.as<int64_t>(), mask.count())}});
}

namespace {

Values unraveled(Value flat, const Dims& shape) {
  Values positions(shape.size());
  for (int axis = shape.size() - 1; axis > 0; --axis) {
    const Value outer = op<"floor_divide">({flat, shape[axis]});
    positions[axis] =
        fused(outer, {flat}, [&](const Value& each) { return flat - each * shape[axis]; });
    flat = outer;
  }
  if (!shape.empty()) positions[0] = std::move(flat);
  return positions;
}

Value argwhere(const Value& x) {
  if (x.rank() > 0) return stack(nonzero(x), 1);
  return new_array({DType::int64, {flatnonzero(x).count(), 0}}, x.device);
}

Values unravel_index(const Value& indices, const Dims& shape) {
  const Value flat = as_indices(indices);
  if (!is_integer(flat.dtype)) fail(NDB_INVALID_TYPE, "needs integers, got ", flat.dtype);
  int64_t size = 1;
  for (const int64_t length : shape) {
    require(length >= 0 && !__builtin_mul_overflow(size, length, &size), "no array has the shape ",
            shape);
  }
  const auto is_outside = [&](const Value& each) { return (each < 0) | (each >= size); };
  require(!truth(any(fused(flat, {}, is_outside), {})), "an index is out of range for shape ",
          shape);
  return unraveled(shape.size() > 1 ? as(flat, DType::int64) : cast(flat, DType::int64), shape);
}

Value check(const Value& value, const Value& valid, std::string_view message) {
  broadcast_to(valid, value.shape);  // which refuses one that would widen the value
  return checked(value, valid, message);
}

}  // namespace

Values nonzero(const Value& x) {
  require(x.rank() > 0, "needs an array with at least one axis");
  return unraveled(flatnonzero(x), x.shape);
}

void add_indexing(Table& table) {
  table.add<take>("take(x, /, indices, axis=None)",
                  "The elements at these positions of an axis, or of the flattened array.");
  table.add<take_along_axis>(
      "take_along_axis(x, indices, /, axis=-1)",
      "For each element of `indices`, the element of `x` at that position along the axis.");
  table.add<flatnonzero>("flatnonzero(x, /)",
                         "The positions in the flattened array of the elements that are not zero.");
  table.add<nonzero>(
      "nonzero(x, /) -> tuple",
      "The positions of the elements that are not zero, as one vector for each axis.");
  table.add<argwhere>("argwhere(x, /)",
                      "The positions of the elements that are not zero, one in each row.");
  table.add<unravel_index>(
      "unravel_index(indices, /, shape) -> tuple",
      "Positions in a flattened array of this shape, as positions along each of its axes.");
  table.add<as_floats>("internal.as_floats(x, /) -> same",
                       "`x` itself if it holds floats, and otherwise as float64.");
  table.add<check>("internal.checked(value, valid, message, /)",
                   "`value`, if all of `valid` holds. A program checks that at every run.");
}

}  // namespace ndb::functions
