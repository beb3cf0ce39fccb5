// Reading and writing slices.
#include "core/caller.h"
#include "functions/functions.h"
#include "ops/rules.h"

namespace ndb::functions {
namespace {

Value without_leading_ones(const Value& values, int rank) {
  const int extra = values.rank() - rank;
  const bool drops = extra > 0 && values.shape.first(extra) == Dims::filled(extra, 1);
  return drops ? reshape(values, values.shape.from(extra)) : values;
}

// An integer must fit the dtype that it is assigned to, whatever its own.
Argument number_to_assign(const Argument& number) {
  return is_integer(number.dtype) ? Argument(number.number) : number;
}

}  // namespace

Slices::Slices(const Dims& shape) : count(shape) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    start.push_back(0);
    step.push_back(1);
  }
}

Slices& Slices::take(int axis, int64_t first, int64_t stop, int64_t by) {
  require(by != 0, "a slice's step cannot be zero");
  const int64_t length = count[axis];
  const int64_t least = by < 0 ? -1 : 0;
  const auto inside = [&](int64_t bound) {
    return std::clamp(bound < 0 ? bound + length : bound, least, length + least);
  };
  first = inside(first);
  const int64_t distance = by < 0 ? first - inside(stop) : inside(stop) - first;
  const int64_t stride = std::abs(std::max(by, -INT64_MAX));
  count[axis] = distance <= 0 ? 0 : stride == 1 ? distance : (distance - 1) / stride + 1;
  start[axis] = count[axis] > 0 ? first : 0;
  step[axis] = count[axis] > 1 ? by : 1;
  return *this;
}

Value slice(const Value& x, const Slices& slices) {
  const auto& [start, step, count] = slices;
  if (x.traced()) return op<"slice">({x}, {{"start", start}, {"step", step}, {"count", count}});
  // These are in bounds, so the op's checks would only cost time.
  const Placement placement = slice_placement(start, step, count, x);
  return {x, count, placement.strides, placement.offset};
}

Value along(const Value& x, int64_t axis, int64_t start, int64_t stop, int64_t step) {
  CallerScope::before_small_step();
  return slice(x, Slices(x.shape).take(normalize_axis(axis, x.rank()), start, stop, step));
}

Value at(const Value& x, int64_t axis, int64_t position) {
  Dims shape = x.shape;
  shape.erase(normalize_axis(axis, x.rank()));
  return reshape(along(x, axis, position, position == -1 ? INT64_MAX : position + 1), shape);
}

Value for_assignment(const Argument& values, DType dtype, int rank) {
  if (values.is_number()) return cast(number_to_assign(values), dtype);
  return as(without_leading_ones(as_array(values), rank), dtype);
}

Value assign(const Value& target, const Argument& values) {
  if (target.traced() || values.traced())
    return cast(for_assignment(values, target.dtype, target.rank()), target.dtype);
  const auto write = [&](const Argument& source) {
    return op<"cast">({source}, {{"dtype", target.dtype}}, &target);
  };
  if (values.is_number()) return write(number_to_assign(values));
  if (values.shape().size() <= target.rank()) return write(values);
  return write(without_leading_ones(as_array(values), target.rank()));
}

Value put(const Value& target, const Slices& slices, const Argument& values) {
  if (!target.traced() && !values.traced()) {
    assign(slice(target, slices), values);
    return target;
  }
  const auto& [start, step, count] = slices;
  const Value spread = broadcast_to(for_assignment(values, target.dtype, count.size()), count);
  return op<"update">({target, spread}, {{"start", start}, {"step", step}, {"count", count}});
}

}  // namespace ndb::functions
