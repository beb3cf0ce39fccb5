// Ops that build a new array out of pieces, with no arithmetic on them.
#include "ops/eager.h"
#include "ops/rules.h"

namespace ndb {
namespace {

Type iota_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> /*operands*/) {
  return {DType::int64, {attributes.number("count")}};
}

Type concat_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  Dims shape = operands[0].shape;
  require(!shape.empty(), "arrays without axes cannot be joined");
  const int axis = normalize_axis(attributes.number("axis"), shape.size());
  for (const Operand& operand : operands.subspan(1)) {
    Dims across = operand.shape;
    if (across.size() == shape.size()) across[axis] = shape[axis];
    require(across == shape, "shapes ", operands[0].shape, " and ", operand.shape,
            " differ along more than axis ", axis);
    shape[axis] += operand.shape[axis];
    check_shape(shape);
  }
  return {read_all_as(operands, common_dtype(operands)), shape};
}

// The first operand with a slice of it replaced by the second: assignment as a pure op.
Type update_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const Dims slice = sliced_shape(attributes, operands[0].shape);
  require(broadcasts_to(operands[1].shape, slice), "cannot write values of shape ",
          operands[1].shape, " to a slice of shape ", slice);
  return {read_all_as(operands, operands[0].dtype), operands[0].shape};
}

void concat(const Call& call) {
  const int axis = normalize_axis(call.attributes.number("axis"), call.output.rank());
  int64_t start = 0;
  for (const View& input : call.inputs) {
    copy_elements(input, call.output.narrowed(axis, start, input.shape[axis]));
    start += input.shape[axis];
  }
}

// Whether a slice is a block that covers enough of a large array to repay a copy for each side.
bool is_most_of(const Attributes& slice, const View& array) {
  return array.device == Device::cpu && array.count() >= 16384 &&
         slice.list("count").product() > array.count() / 2 &&
         std::ranges::all_of(slice.list("step"), [](int64_t step) { return step == 1; });
}

// All that an update of such a block leaves as it was.
void copy_borders(const Call& call) {
  View from = call.inputs[0];
  View to = call.output;
  for (int axis = 0; axis < to.rank(); ++axis) {
    const int64_t start = call.attributes.list("start")[axis];
    const int64_t end = start + call.attributes.list("count")[axis];
    for (const auto& [first, last] : {std::pair(int64_t{0}, start), {end, to.shape[axis]}}) {
      if (first == last) continue;
      copy_elements(from.narrowed(axis, first, last - first),
                    to.narrowed(axis, first, last - first));
    }
    from = from.narrowed(axis, start, end - start);
    to = to.narrowed(axis, start, end - start);
  }
}

void update(const Call& call) {
  const View& out = call.output;
  const Placement slice = slice_placement(call.attributes, out);
  is_most_of(call.attributes, out) ? copy_borders(call) : copy_elements(call.inputs[0], out);
  copy_elements(call.inputs[1],
                out.laid_out(call.attributes.list("count"), slice.strides, slice.offset));
}

}  // namespace

std::vector<Op> assembly_ops() {
  return {
      Op("iota", {0, 0}, "count", iota_rule, kNoIndices, one_pass, mixes_samples),
      Op("concat", {1, Op::kAnyNumber}, "axis", concat_rule, kNoIndices, one_pass,
         follow_other_axes, {.compose = concat}),
      Op("update", {2, 2}, "start step count", update_rule, kNoIndices, one_pass, follow_slice,
         {.compose = update}),
  };
}

}  // namespace ndb
