// Ops that combine the elements along some axes.
#include "ops/rules.h"

namespace ndb {
namespace {

Dims reduced_shape(const Attributes& attributes, const Dims& shape) {
  const Dims axes = normalize_axes(attributes.list("axes"), shape.size());
  Dims kept;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!axes.contains(axis)) {
      kept.push_back(shape[axis]);
    } else if (attributes.flag("keepdims")) {
      kept.push_back(1);
    }
  }
  return kept;
}

Type total_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  DType dtype = operands[0].dtype;
  if (!is_float(dtype)) dtype = is_unsigned_integer(dtype) ? DType::uint64 : DType::int64;
  return {dtype, reduced_shape(attributes, operands[0].shape)};
}

Type extreme_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const Dims& shape = operands[0].shape;
  for (const int64_t axis : normalize_axes(attributes.list("axes"), shape.size())) {
    require(shape[axis] > 0, "axis ", axis, " is empty, so there is no element to choose");
  }
  return {operands[0].dtype, reduced_shape(attributes, shape)};
}

Type softmax_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  normalize_axis(attributes.number("axis"), operands[0].shape.size());
  return {read_all_as(operands, as_float(operands[0].dtype)), operands[0].shape};
}

}  // namespace

std::vector<Op> reduction_ops() {
  return {
      {.name = "sum", .attributes = "axes keepdims", .rule = total_rule},
      {.name = "prod", .attributes = "axes keepdims", .rule = total_rule},
      {.name = "max", .attributes = "axes keepdims", .rule = extreme_rule},
      {.name = "min", .attributes = "axes keepdims", .rule = extreme_rule},
      {.name = "softmax", .attributes = "axis", .rule = softmax_rule},
  };
}

}  // namespace ndb
