// The families of ops that make up the table, and what their rules share.
#pragma once

#include "ops/op.h"

namespace ndb {

std::vector<Op> elementwise_ops();
std::vector<Op> view_ops();
std::vector<Op> assembly_ops();
std::vector<Op> reduction_ops();
std::vector<Op> network_ops();
std::vector<Op> indexing_ops();
std::vector<Op> sorting_ops();
std::vector<Op> box_ops();
std::vector<Op> composite_ops();
std::vector<Op> random_ops();

// The dtype that operands promote to. A plain number counts only if it is of a higher kind than
// all the others: bool, then integer, then float.
DType common_dtype(std::span<const Operand> operands);

// The narrowest float dtype that holds `dtype`.
inline DType as_float(DType dtype) { return promote(dtype, DType::float32); }

inline DType read_all_as(std::span<Operand> operands, DType dtype) {
  for (Operand& operand : operands) operand.read_as = dtype;
  return dtype;
}

// What is left of `shape` by `axes` and `keepdims`.
Dims reduced_shape(const Attributes& attributes, const Dims& shape);

// The shape that `start`, `step` and `count` select from `shape`, all of it in bounds.
Dims sliced_shape(const Attributes& attributes, const Dims& shape);
Placement slice_placement(const Attributes& attributes, const View& source);

}  // namespace ndb
