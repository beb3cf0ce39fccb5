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

int follow_layer_norm(Samples& at) {
  return at.operand == 0 && at.axis < at.result.size() - 1 ? at.axis : kMixed;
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

int follow_reduction(Samples& at) {
  const int rank = at.shape(0).size();
  const Dims axes =
      normalize_axes(at.attributes.list(at.attributes.has("axes") ? "axes" : "axis"), rank);
  if (axes.contains(at.axis)) return kMixed;
  const auto earlier = std::ranges::count_if(axes, [&](int64_t axis) { return axis < at.axis; });
  return at.result.size() == rank ? at.axis : at.axis - static_cast<int>(earlier);
}

std::vector<Op> reduction_ops() {
  return {
      Op("sum", {1, 1}, "axes keepdims", total_rule, kNoIndices, one_pass, follow_reduction),
      Op("prod", {1, 1}, "axes keepdims", total_rule, kNoIndices, one_pass, follow_reduction),
      Op("max", {1, 1}, "axes keepdims", extreme_rule, kNoIndices, one_pass, follow_reduction),
      Op("min", {1, 1}, "axes keepdims", extreme_rule, kNoIndices, one_pass, follow_reduction),
      Op("softmax", {1, 1}, "axis", softmax_rule, kNoIndices, one_pass, follow_other_axes),
      Op("log_softmax", {1, 1}, "axis", softmax_rule, kNoIndices, one_pass, follow_other_axes),
      Op("layer_norm", {4, 4}, "", layer_norm_rule, kNoIndices, one_pass, follow_layer_norm),
      Op("cumulative_sum", {1, 1}, "axis", scan_rule, kNoIndices, one_pass, follow_other_axes),
      Op("cumulative_prod", {1, 1}, "axis", scan_rule, kNoIndices, one_pass, follow_other_axes),
      Op("cumulative_max", {1, 1}, "axis", scan_rule, kNoIndices, one_pass, follow_other_axes),
      Op("cumulative_min", {1, 1}, "axis", scan_rule, kNoIndices, one_pass, follow_other_axes),
  };
}

}  // namespace ndb
