// Ops that are a few others. They are here so that every language and device has the same ones.
#include <cmath>

#include "ops/eager.h"
#include "ops/rules.h"

namespace ndb {
namespace {

Array operand(const Call& call, size_t position) {
  return {call.inputs[position], std::make_shared<Buffer>(nullptr)};
}

Argument number(double value) { return Argument(Scalar(value)); }

Array each(std::string_view op, std::initializer_list<Argument> operands) {
  return run_op(op, "", operands);
}

// Keeps the reduced axes, so that the result broadcasts against the operand.
Array reduce(std::string_view op, const Call& call, const Argument& values) {
  Attributes attributes;
  attributes.set("axes", call.attributes.list("axes"));
  attributes.set("keepdims", {1});
  return run_op(op_named(op), attributes, {&values, 1});
}

void finish(const Call& call, const Array& result) {
  const Array dense = as_row_major(result, result.dtype);
  copy_elements(dense.laid_out(call.output.shape, call.output.strides), call.output);
}

double terms_of(const Call& call) {
  const int64_t terms = call.inputs[0].count() / call.output.count();
  return static_cast<double>(terms);
}

Type statistic_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const DType dtype = is_float(operands[0].dtype) ? operands[0].dtype : DType::float64;
  for (const Operand& setting : operands.subspan(1))
    require(setting.shape.empty(), "the correction must be a number");
  return {read_all_as(operands, dtype), reduced_shape(attributes, operands[0].shape)};
}

Array mean_of(const Call& call) {
  return each("divide", {reduce("sum", call, operand(call, 0)), number(terms_of(call))});
}

void mean(const Call& call) { finish(call, mean_of(call)); }

// Two passes, which a large mean does not spoil. The second operand is taken off the count.
void variance(const Call& call) {
  const Array deviations = each("subtract", {operand(call, 0), mean_of(call)});
  const std::array<Argument, 2> factors{deviations, deviations};
  run_op_into(op_named("multiply"), {}, factors, deviations);
  const Array freedom = each("subtract", {number(terms_of(call)), operand(call, 1)});
  const Array divisor =
      each("where", {each("greater", {freedom, number(0)}), freedom, number(NAN)});
  finish(call, each("divide", {reduce("sum", call, deviations), divisor}));
}

// The Euclidean norm. Scaling by a power of two is exact, and keeps the squares in range.
void norm(const Call& call) {
  if (call.inputs[0].count() == 0) return finish(call, reduce("sum", call, operand(call, 0)));
  const bool single = call.output.dtype == DType::float32;
  const double limit = single ? 0x1p32 : 0x1p300;
  const double shrink = single ? 0x1p-80 : 0x1p-600;
  const auto typed = [&](double value) { return Argument(Scalar(value), call.output.dtype); };
  const Array sizes = each("abs", {operand(call, 0)});
  const Array largest = reduce("max", call, sizes);
  const Array unless_huge =
      each("where", {each("less", {largest, number(1 / limit)}), typed(1 / shrink), typed(1)});
  const Array scale =
      each("where", {each("greater", {largest, number(limit)}), typed(shrink), unless_huge});
  for (const Array& factor : {scale, sizes}) {
    run_op_into(op_named("multiply"), {}, std::array<Argument, 2>{sizes, factor}, sizes);
  }
  finish(call, each("divide", {each("sqrt", {reduce("sum", call, sizes)}), scale}));
}

// alpha * a @ b + beta * c, from the operands a, b, c, alpha and beta.
Type gemm_rule(const Op& /*op*/, const Attributes& /*attributes*/, std::span<Operand> operands) {
  const Op& matmul = op_named("matmul");
  const Dims shape = matmul.rule(matmul, {}, operands.first(2)).shape;
  require(broadcasts_to(operands[2].shape, shape), "the product has shape ", shape,
          ", but the addend has ", operands[2].shape);
  require(operands[3].shape.empty() && operands[4].shape.empty(), "alpha and beta must be numbers");
  return {read_all_as(operands, as_float(common_dtype(operands.first(3)))), shape};
}

// As in BLAS, a term whose factor is zero is left out, even if it holds NaN.
void gemm(const Call& call) {
  const auto term = [&](const Array& factor, const Array& values) {
    const Array unused = each("equal", {factor, number(0)});
    return each("multiply", {factor, each("where", {unused, number(0), values})});
  };
  const Array product = each("matmul", {operand(call, 0), operand(call, 1)});
  finish(call,
         each("add", {term(operand(call, 3), product), term(operand(call, 4), operand(call, 2))}));
}

}  // namespace

std::vector<Op> composite_ops() {
  return {
      Op("mean", {1, 1}, "axes keepdims", statistic_rule, kNoIndices, one_pass, follow_reduction,
         {.compose = mean}),
      Op("variance", {2, 2}, "axes keepdims", statistic_rule, kNoIndices, one_pass,
         follow_reduction, {.compose = variance}),
      Op("norm", {1, 1}, "axes keepdims", statistic_rule, kNoIndices, one_pass, follow_reduction,
         {.compose = norm}),
      Op("gemm", {5, 5}, "", gemm_rule, kNoIndices, matmul_work, follow_matmul, {.compose = gemm}),
  };
}

}  // namespace ndb
