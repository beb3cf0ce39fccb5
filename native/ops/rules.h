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
std::vector<Op> complex_ops();
std::vector<Op> matrix_ops();
std::vector<Op> fourier_ops();
std::vector<Op> signal_ops();
std::vector<Op> composite_ops();
std::vector<Op> random_ops();
std::vector<Op> loop_ops();  // in program/, which they need

// The dtype that operands promote to. A plain number counts only if it is of a higher kind than
// all the others: bool, then integer, then float.
DType common_dtype(std::span<const Operand> operands);

// The narrowest float or complex dtype that holds `dtype`.
inline DType as_float(DType dtype) { return promote(dtype, DType::float32); }

inline DType read_all_as(std::span<Operand> operands, DType dtype) {
  for (Operand& operand : operands) operand.read_as = dtype;
  return dtype;
}

inline int axis_of(const CallTypes& call) {
  return normalize_axis(call.attributes.number("axis"), call.shape(0).size());
}

inline double count_of(const Dims& shape) { return static_cast<double>(shape.product()); }
inline double one_pass(const CallTypes& /*call*/) { return 0; }
double matmul_work(const CallTypes& call);

inline int mixes_samples(Samples& /*at*/) { return kMixed; }
// The op works along `axis`, and leaves the others as they are.
inline int follow_other_axes(Samples& at) { return at.axis == axis_of(at) ? kMixed : at.axis; }
inline int follow_broadcast(Samples& at) {
  return at.axis + at.result.size() - at.shape(at.operand).size();
}
int follow_slice(Samples& at);
int follow_reduction(Samples& at);
int follow_matmul(Samples& at);

// What is left of `shape` by `axes` and `keepdims`.
Dims reduced_shape(const Attributes& attributes, const Dims& shape);

// The shape that `start`, `step` and `count` select from `shape`, all of it in bounds.
Dims sliced_shape(const Attributes& attributes, const Dims& shape);
Placement slice_placement(const Attributes& attributes, const View& source);
Placement slice_placement(const Dims& start, const Dims& step, const Dims& count,
                          const View& source);

}  // namespace ndb
