// Ops that depend on the order of values. NaN is above every number, and the two zeros are equal.
#include "ops/rules.h"

namespace ndb {
namespace {

// Sorts are stable. With `count`, only that many of the first are kept.
Dims sorted_shape(const Attributes& attributes, Dims shape) {
  int64_t& length = shape[normalize_axis(attributes.number("axis"), shape.size())];
  attributes.flag("descending");
  if (!attributes.has("count")) return shape;
  const int64_t kept = attributes.number("count");
  require(0 <= kept && kept <= length, "cannot keep ", kept, " values of an axis of length ",
          length);
  length = kept;
  return shape;
}

Type sort_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  return {operands[0].dtype, sorted_shape(attributes, operands[0].shape)};
}

Type argsort_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  return {DType::int64, sorted_shape(attributes, operands[0].shape)};
}

std::vector<Type> positions_too(const CallTypes& call) { return {{DType::int64, call.result}}; }

// The first NaN if there is one, or else the first of the extreme values.
Type position_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  Dims shape = operands[0].shape;
  const int axis = normalize_axis(attributes.number("axis"), shape.size());
  require(shape[axis] > 0, "axis ", axis, " is empty, so there is no element to choose");
  shape[axis] = 1;
  if (!attributes.flag("keepdims")) shape.erase(axis);
  return {DType::int64, shape};
}

Type search_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  require(operands[0].shape.size() == 1, "the sorted array must have one axis, got shape ",
          operands[0].shape);
  attributes.flag("right");
  read_all_as(operands, common_dtype(operands));
  return {DType::int64, operands[1].shape};
}

int follow_search(Samples& at) { return at.operand == 1 ? at.axis : kMixed; }

}  // namespace

std::vector<Op> sorting_ops() {
  return {
      Op("sort", {1, 1}, "axis descending count", sort_rule, kNoIndices, one_pass,
         follow_other_axes),
      Op("argsort", {1, 1}, "axis descending count", argsort_rule, kNoIndices, one_pass,
         follow_other_axes),
      Op("top_k", {1, 1}, "axis descending count", sort_rule, kNoIndices, one_pass,
         follow_other_axes, {.more_results = positions_too}),
      Op("argmax", {1, 1}, "axis keepdims", position_rule, kNoIndices, one_pass, follow_reduction),
      Op("argmin", {1, 1}, "axis keepdims", position_rule, kNoIndices, one_pass, follow_reduction),
      Op("searchsorted", {2, 2}, "right", search_rule, kNoIndices, one_pass, follow_search),
  };
}

}  // namespace ndb
