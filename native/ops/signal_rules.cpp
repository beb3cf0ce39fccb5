// Ops that slide a window along an axis, and the one that splits a line at a rank.
#include "ops/rules.h"

namespace ndb {
namespace {

// y[i] is the sum of x[start + i + j] * v[j] over the j that stay inside x, along the last axes.
// The axes before those are a stack.
Type correlate_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const Dims& shape = operands[0].shape;
  const Dims& filter = operands[1].shape;
  const int last = shape.size() - 1;
  require(last >= 0 && filter.size() == shape.size() && filter.first(last) == shape.first(last),
          "cannot correlate arrays of shapes ", shape, " and ", filter);
  constexpr int64_t kFarthest = int64_t{1} << 60;
  attributes.list("start", 1, -kFarthest, kFarthest);
  const DType common = common_dtype(operands);
  return {read_all_as(operands, is_float(common) ? common : DType::int64),
          shape.with(last, attributes.number("count"))};
}

double correlate_work(const CallTypes& call) {
  return count_of(call.result) *
         static_cast<double>(std::min(call.shape(0).back(), call.shape(1).back()));
}

int follow_stack(Samples& at) { return at.axis < at.result.size() - 1 ? at.axis : kMixed; }

// The axis counts the windows, and a new last axis runs through each.
Type windows_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const Dims& shape = operands[0].shape;
  const int axis = normalize_axis(attributes.number("axis"), shape.size());
  const int64_t size = attributes.number("size");
  require(0 <= size && size <= shape[axis], "a window of length ", size,
          " does not fit an axis of length ", shape[axis]);
  const Dims windows = shape.with(axis, shape[axis] - size + 1) + Dims{size};
  check_shape(windows);
  return {operands[0].dtype, windows};
}

std::optional<Placement> place_windows(const Attributes& attributes, const View& source,
                                       const Dims& /*shape*/) {
  const int axis = normalize_axis(attributes.number("axis"), source.rank());
  return Placement{0, source.strides + Dims{source.strides[axis]}};
}

// The positions of the values below the one of rank `kth`, then of its equals, and then of the
// rest. Each group keeps its order.
Type argpartition_rule(const Op& /*op*/, const Attributes& attributes,
                       std::span<Operand> operands) {
  const Dims& shape = operands[0].shape;
  attributes.list("kth", 1, 0, shape[normalize_axis(attributes.number("axis"), shape.size())] - 1);
  return {DType::int64, shape};
}

}  // namespace

std::vector<Op> signal_ops() {
  return {
      Op("correlate", {2, 2}, "start count", correlate_rule, kNoIndices, correlate_work,
         follow_stack),
      Op("sliding_windows", {1, 1}, "axis size", windows_rule, kNoIndices, one_pass,
         follow_other_axes, {.place = place_windows, .takes_complex = true, .read_only = true}),
      Op("argpartition", {1, 1}, "axis kth", argpartition_rule, kNoIndices, one_pass,
         follow_other_axes),
  };
}

}  // namespace ndb
