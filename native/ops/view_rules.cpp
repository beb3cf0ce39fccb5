// Ops that show their operand's memory in another arrangement, and so need no kernel.
#include "ops/rules.h"

namespace ndb {
namespace {

Type reshape_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  return {operands[0].dtype, reshaped_shape(operands[0].shape, attributes.list("shape"))};
}

std::optional<Placement> place_reshape(const Attributes& /*attributes*/, const View& source,
                                       const Dims& shape) {
  const std::optional<Dims> strides = reshaped_strides(source.shape, source.strides, shape);
  if (!strides) return std::nullopt;
  return Placement{0, *strides};
}

// The samples stay as far apart in row-major order, and must all fall on one axis.
int follow_reshape(Samples& at) {
  const int64_t distance = at.step * at.shape(0).from(at.axis + 1).product();
  for (int axis = 0; axis < at.result.size(); ++axis) {
    const int64_t inner = at.result.from(axis + 1).product();
    if (distance % inner != 0 || at.result[axis] % (distance / inner * at.count) != 0) continue;
    at.step = distance / inner;
    at.folded = at.result[0] == 1 && at.shape(0)[at.axis] == at.count &&
                (at.result[axis] != at.count || axis == at.result.size() - 1);
    return axis;
  }
  return kMixed;
}

Type permute_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const Dims& shape = operands[0].shape;
  const Dims& axes = attributes.list("axes");
  require(axes.size() == shape.size(), "axes ", axes, " do not list the ", shape.size(),
          " axes of the array");
  return {operands[0].dtype, permuted(shape, normalize_axes(axes, shape.size()))};
}

std::optional<Placement> place_permute(const Attributes& attributes, const View& source,
                                       const Dims& /*shape*/) {
  return Placement{
      0, permuted(source.strides, normalize_axes(attributes.list("axes"), source.rank()))};
}

int follow_permute(Samples& at) {
  const Dims axes = normalize_axes(at.attributes.list("axes"), at.result.size());
  return static_cast<int>(std::ranges::find(axes, at.axis) - axes.begin());
}

Type slice_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  return {operands[0].dtype, sliced_shape(attributes, operands[0].shape)};
}

std::optional<Placement> place_slice(const Attributes& attributes, const View& source,
                                     const Dims& /*shape*/) {
  return slice_placement(attributes, source);
}

Type broadcast_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const Dims& shape = attributes.list("shape");
  require(broadcasts_to(operands[0].shape, shape), "shape ", operands[0].shape,
          " does not broadcast to ", shape);
  return {operands[0].dtype, shape};
}

std::optional<Placement> place_broadcast(const Attributes& /*attributes*/, const View& source,
                                         const Dims& shape) {
  return Placement{0, broadcast_strides(source.shape, source.strides, shape)};
}

}  // namespace

Dims sliced_shape(const Attributes& attributes, const Dims& shape) {
  const Dims& start = attributes.list("start", shape.size(), 0, INT64_MAX);
  const Dims& step = attributes.list("step", shape.size(), -INT64_MAX, INT64_MAX);
  const Dims& count = attributes.list("count", shape.size(), 0, INT64_MAX);
  for (int axis = 0; axis < shape.size(); ++axis) {
    require(step[axis] != 0, "a step cannot be zero");
    const int64_t room = step[axis] > 0 ? shape[axis] - 1 - start[axis] : start[axis];
    if (count[axis] > 0 &&
        (start[axis] >= shape[axis] || count[axis] - 1 > room / std::abs(step[axis]))) {
      fail(NDB_INDEX_OUT_OF_RANGE, "the slice leaves axis ", axis, " of length ", shape[axis]);
    }
  }
  return count;
}

Placement slice_placement(const Attributes& attributes, const View& source) {
  return slice_placement(attributes.list("start"), attributes.list("step"),
                         attributes.list("count"), source);
}

Placement slice_placement(const Dims& start, const Dims& step, const Dims& count,
                          const View& source) {
  Placement placement{0, source.strides};
  if (count.contains(0)) return placement;
  for (int axis = 0; axis < source.rank(); ++axis) {
    placement.offset += start[axis] * source.strides[axis];
    if (count[axis] > 1) placement.strides[axis] *= step[axis];
  }
  return placement;
}

int follow_slice(Samples& at) {
  const int axis = follow_broadcast(at);
  const auto taken = [&](std::string_view name) { return at.attributes.list(name)[axis]; };
  const bool whole =
      taken("start") == 0 && taken("step") == 1 && taken("count") == at.shape(0)[axis];
  return whole ? axis : kMixed;
}

std::vector<Op> view_ops() {
  return {
      Op("reshape", {1, 1}, "shape", reshape_rule, kNoIndices, one_pass, follow_reshape,
         {.place = place_reshape, .takes_complex = true}),
      Op("permute", {1, 1}, "axes", permute_rule, kNoIndices, one_pass, follow_permute,
         {.place = place_permute, .takes_complex = true}),
      Op("slice", {1, 1}, "start step count", slice_rule, kNoIndices, one_pass, follow_slice,
         {.place = place_slice, .takes_complex = true}),
      Op("broadcast", {1, 1}, "shape", broadcast_rule, kNoIndices, one_pass, follow_broadcast,
         {.place = place_broadcast, .takes_complex = true, .read_only = true}),
  };
}

}  // namespace ndb
