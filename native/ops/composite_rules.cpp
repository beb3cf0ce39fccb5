// Ops that stand for a few others. They are in the table because each has a gradient of its own.
#include <cfloat>
#include <cmath>

#include "ops/fused.h"
#include "ops/rules.h"

namespace ndb {
namespace {

using namespace build;

template <OpName kName>
Value reduce(const Value& x, const Attributes& attributes, bool keepdims) {
  return op<kName>({x}, {{"axes", attributes.list("axes")}, {"keepdims", keepdims}});
}

double terms_of(const Value& x, const Attributes& attributes) {
  return count_of(permuted(x.shape, normalize_axes(attributes.list("axes"), x.rank())));
}

Type statistic_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const DType dtype = is_float(operands[0].dtype) ? operands[0].dtype : DType::float64;
  for (const Operand& setting : operands.subspan(1))
    require(setting.shape.empty(), "the correction must be a number");
  return {read_all_as(operands, dtype), reduced_shape(attributes, operands[0].shape)};
}

Value mean_of(const Value& x, const Attributes& attributes, bool keepdims) {
  const Value total = reduce<"sum">(x, attributes, keepdims);
  return op<"divide">({total, terms_of(x, attributes)}, {}, &total);
}

Value mean(const Attributes& attributes, std::span<const Argument> operands, const Value* /*out*/) {
  return mean_of(*operands[0].value, attributes, attributes.flag("keepdims"));
}

// Two passes, which a large mean does not spoil. The second operand is taken off the count.
Value variance(const Attributes& attributes, std::span<const Argument> operands,
               const Value* /*out*/) {
  const Value& x = *operands[0].value;
  const Value centre = mean_of(x, attributes, true);
  const Value total = reduced<"sum">(x, {centre}, attributes.list("axes"),
                                     attributes.flag("keepdims"), [&](const Value& each) {
                                       const Value deviations = each - centre;
                                       return deviations * deviations;
                                     });
  const Value freedom = terms_of(x, attributes) - operands[1];
  return total / where(freedom > 0.0, freedom, double{NAN});
}

// The sums of the squares, if they show that no line needs scaling. That saves three passes.
std::optional<Value> unscaled_squares(const Value& x, const Attributes& attributes, double limit) {
  const bool is_vector =
      x.rank() == 1 && !attributes.list("axes").empty() && !attributes.flag("keepdims");
  Value totals = is_vector
                     ? op<"matmul">({x, x})
                     : sum_of_products(x, x, attributes.list("axes"), attributes.flag("keepdims"));
  // A line's largest square lies between its sum and its mean.
  const double least = 2 * terms_of(x, attributes) / (limit * limit);
  const bool safe = with_float_type(x.dtype, [&]<class T>(T) {
    return std::ranges::all_of(std::span(totals.as<T>(), totals.count()), [&](double total) {
      return total >= least && total <= limit * limit / 2;
    });
  });
  return safe ? std::optional(std::move(totals)) : std::nullopt;
}

// The Euclidean norm. Scaling by a power of two is exact, and keeps the squares in range.
Value norm(const Attributes& attributes, std::span<const Argument> operands, const Value* /*out*/) {
  const Value& x = *operands[0].value;
  const bool keepdims = attributes.flag("keepdims");
  if (x.count() == 0) return reduce<"sum">(x, attributes, keepdims);
  const bool single = x.dtype == DType::float32;
  const double limit = single ? 0x1p32 : 0x1p300;
  const double shrink = single ? 0x1p-80 : 0x1p-600;
  if (!x.traced() && x.device == Device::cpu) {
    if (const auto totals = unscaled_squares(x, attributes, limit))
      return op<"sqrt">({*totals}, {}, &*totals);
  }
  const auto typed = [&](double value) { return Argument(Scalar(value), x.dtype); };
  Value sizes = abs(x);
  const Value largest = reduce<"max">(sizes, attributes, true);
  const Value scale = where(largest > limit, typed(shrink),
                            where(largest < 1 / limit, typed(1 / shrink), typed(1)));
  sizes = op<"multiply">({sizes, scale}, {}, &sizes);
  sizes = op<"multiply">({sizes, sizes}, {}, &sizes);
  const Value root = sqrt(reduce<"sum">(sizes, attributes, keepdims));
  return root / (keepdims ? scale : reshape(scale, root.shape));
}

// alpha * a @ b + beta * c, from the operands a, b, c, alpha and beta.
Type gemm_rule(const Op& /*op*/, const Attributes& /*attributes*/, std::span<Operand> operands) {
  const Op& matmul = entry<"matmul">();
  const Dims shape = matmul.rule(matmul, {}, operands.first(2)).shape;
  require(broadcasts_to(operands[2].shape, shape), "the product has shape ", shape,
          ", but the addend has ", operands[2].shape);
  require(operands[3].shape.empty() && operands[4].shape.empty(), "alpha and beta must be numbers");
  return {read_all_as(operands, as_float(common_dtype(operands.first(3)))), shape};
}

// As in BLAS, a term whose factor is zero is left out, even if it holds NaN.
Value gemm(const Attributes& /*attributes*/, std::span<const Argument> operands, const Value* out) {
  const auto term = [](const Argument& factor, const Argument& values, const Value* room) {
    const double known = factor.is_number() ? factor.number.as<double>() : 0;
    if (known == 1) return as_array(values);
    // Too small a factor may still round to zero.
    if (std::abs(known) >= FLT_MIN) return op<"multiply">({factor, values}, {}, room);
    return factor * where(equal(factor, 0.0), 0.0, values);
  };
  const Argument& alpha = operands[3];
  if (operands[0].shape().size() == 2 && operands[1].shape().size() == 2 &&
      operands[0].shape()[1] == 1) {
    // An outer product takes one pass. As in BLAS, alpha scales one of its vectors.
    const Value addend = term(operands[4], operands[2], nullptr);
    const bool is_kept = alpha.is_number() && std::abs(alpha.number.as<double>()) >= FLT_MIN;
    const Value row = is_kept ? as_array(operands[1]) : where(equal(alpha, 0.0), 0.0, operands[1]);
    return op<"fma">({term(alpha, operands[0], nullptr), row, addend}, {}, out);
  }
  const Value product = op<"matmul">({operands[0], operands[1]});
  return op<"add">({term(alpha, product, &product), term(operands[4], operands[2], nullptr)}, {},
                   out != nullptr ? out : &product);
}

}  // namespace

std::vector<Op> composite_ops() {
  return {
      Op("mean", {1, 1}, "axes keepdims", statistic_rule, kNoIndices, one_pass, follow_reduction,
         {.expand = mean}),
      Op("variance", {2, 2}, "axes keepdims", statistic_rule, kNoIndices, one_pass,
         follow_reduction, {.expand = variance}),
      Op("norm", {1, 1}, "axes keepdims", statistic_rule, kNoIndices, one_pass, follow_reduction,
         {.expand = norm}),
      Op("gemm", {5, 5}, "", gemm_rule, kNoIndices, matmul_work, follow_matmul, {.expand = gemm}),
  };
}

}  // namespace ndb
