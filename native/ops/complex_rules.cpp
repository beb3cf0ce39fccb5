// The two views between a complex array and the pairs of reals that it is made of.
#include "ops/rules.h"

namespace ndb {
namespace {

Type to_pairs_rule(const Op& /*op*/, const Attributes& /*attributes*/,
                   std::span<Operand> operands) {
  const DType dtype = operands[0].dtype;
  if (!is_complex(dtype)) fail(NDB_INVALID_TYPE, "needs a complex array, got ", dtype);
  return {real_dtype(dtype), operands[0].shape + Dims{2}};
}

std::optional<Placement> place_pairs(const Attributes& /*attributes*/, const View& source,
                                     const Dims& /*shape*/) {
  return Placement{0, pairs_of(source).strides};
}

Type from_pairs_rule(const Op& /*op*/, const Attributes& /*attributes*/,
                     std::span<Operand> operands) {
  const auto& [dtype, shape] = std::tie(operands[0].dtype, operands[0].shape);
  if (!is_float(dtype)) fail(NDB_INVALID_TYPE, "needs floats, got ", dtype);
  require(!shape.empty() && shape.back() == 2, "the last axis must have length 2, got shape ",
          shape);
  return {complex_dtype(dtype), shape.first(shape.size() - 1)};
}

std::optional<Placement> place_complex(const Attributes& /*attributes*/, const View& source,
                                       const Dims& shape) {
  Placement placement{0, source.strides.first(shape.size())};
  if (shape.contains(0)) return placement;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && placement.strides[axis] % 2 != 0) return std::nullopt;
    placement.strides[axis] /= 2;
  }
  return source.strides.back() == 1 ? std::optional(placement) : std::nullopt;
}

int follow_pairs(Samples& at) { return at.axis < at.result.size() ? at.axis : kMixed; }

}  // namespace

std::vector<Op> complex_ops() {
  return {
      Op("to_pairs", {1, 1}, "", to_pairs_rule, kNoIndices, one_pass, follow_pairs,
         {.place = place_pairs, .takes_complex = true}),
      Op("from_pairs", {1, 1}, "", from_pairs_rule, kNoIndices, one_pass, follow_pairs,
         {.place = place_complex}),
  };
}

}  // namespace ndb
