// The ops between a complex array and the reals that it is made of: as pairs along a last axis, or
// as two arrays.
#include "ops/eager.h"
#include "ops/rules.h"

namespace ndb {
namespace {

Type part_rule(const Op& /*op*/, const Attributes& /*attributes*/, std::span<Operand> operands) {
  const DType dtype = operands[0].dtype;
  if (!is_complex(dtype)) fail(NDB_INVALID_TYPE, "needs a complex array, got ", dtype);
  return {real_dtype(dtype), operands[0].shape};
}

template <int kPart>
std::optional<Placement> place_part(const Attributes& /*attributes*/, const View& source,
                                    const Dims& shape) {
  Placement placement{shape.contains(0) ? 0 : kPart, source.strides};
  for (int64_t& stride : placement.strides) stride *= 2;
  return placement;
}

Type from_parts_rule(const Op& /*op*/, const Attributes& /*attributes*/,
                     std::span<Operand> operands) {
  const DType dtype = read_all_as(operands, as_float(common_dtype(operands)));
  if (is_complex(dtype)) fail(NDB_INVALID_TYPE, "the parts must be real, got ", dtype);
  return {complex_dtype(dtype), broadcast_shapes(operands[0].shape, operands[1].shape)};
}

void join_parts(const Call& call) {
  const View& real = call.inputs[0];
  const View& imaginary = call.inputs[1];
  const View pairs = pairs_of(call.output);
  if (pairs.device == Device::cpu && real.shape == imaginary.shape &&
      real.strides == imaginary.strides) {
    // As two planes of one array, they are woven together in one pass.
    const int64_t apart = (imaginary.data - real.data) / size_of(real.dtype);
    return copy_elements(real.laid_out(real.shape + Dims{2}, real.strides + Dims{apart}), pairs);
  }
  const Dims strides = pairs.strides.first(call.output.rank());
  for (const int part : {0, 1})
    copy_elements(call.inputs[part], pairs.laid_out(call.output.shape, strides, part));
}

Type to_pairs_rule(const Op& op, const Attributes& attributes, std::span<Operand> operands) {
  const Type part = part_rule(op, attributes, operands);
  return {part.dtype, part.shape + Dims{2}};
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
         {.place = place_complex, .takes_complex = true}),
      Op("real_part", {1, 1}, "", part_rule, kNoIndices, one_pass, follow_broadcast,
         {.place = place_part<0>, .takes_complex = true}),
      Op("imag_part", {1, 1}, "", part_rule, kNoIndices, one_pass, follow_broadcast,
         {.place = place_part<1>, .takes_complex = true}),
      Op("from_parts", {2, 2}, "", from_parts_rule, kNoIndices, one_pass, follow_broadcast,
         {.compose = join_parts, .takes_complex = true}),
  };
}

}  // namespace ndb
