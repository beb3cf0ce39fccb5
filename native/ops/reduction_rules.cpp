// Ops that combine the elements along some axes.
#include "ops/rules.h"

namespace ndb {
namespace {

DType total_dtype(DType dtype) {
  if (is_float(dtype)) return dtype;
  return is_unsigned_integer(dtype) ? DType::uint64 : DType::int64;
}

Type total_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  return {total_dtype(operands[0].dtype), reduced_shape(attributes, operands[0].shape)};
}

Type scan_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  normalize_axis(attributes.number("axis"), operands[0].shape.size());
  return {read_all_as(operands, total_dtype(operands[0].dtype)), operands[0].shape};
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

// Along the last axis, from the operands x, weight, bias and epsilon.
Type layer_norm_rule(const Op& /*op*/, const Attributes& /*attributes*/,
                     std::span<Operand> operands) {
  const Dims& shape = operands[0].shape;
  require(!shape.empty() && operands[3].shape.empty(),
          "needs an array with axes, and a number for epsilon");
  for (const Operand& setting : operands.subspan(1, 2)) {
    require(broadcasts_to(setting.shape, {shape.back()}), "the weight and bias must have shape ",
            Dims{shape.back()}, ", got ", setting.shape);
  }
  return {read_all_as(operands, as_float(common_dtype(operands.first(3)))), shape};
}

}  // namespace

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

std::vector<Op> reduction_ops() {
  return {
      {.name = "sum", .attributes = "axes keepdims", .rule = total_rule},
      {.name = "prod", .attributes = "axes keepdims", .rule = total_rule},
      {.name = "max", .attributes = "axes keepdims", .rule = extreme_rule},
      {.name = "min", .attributes = "axes keepdims", .rule = extreme_rule},
      {.name = "softmax", .attributes = "axis", .rule = softmax_rule},
      {.name = "log_softmax", .attributes = "axis", .rule = softmax_rule},
      {.name = "layer_norm", .fewest_operands = 4, .rule = layer_norm_rule},
      {.name = "cumulative_sum", .attributes = "axis", .rule = scan_rule},
      {.name = "cumulative_prod", .attributes = "axis", .rule = scan_rule},
  };
}

}  // namespace ndb
