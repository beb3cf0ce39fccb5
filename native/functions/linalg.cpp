// Products, diagonals and norms, as the array API standard has them.
#include <cmath>

#include "functions/decompositions.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

Value outer_of_vectors(const Value& x1, const Value& x2) {
  require(x1.rank() == 1 && x2.rank() == 1, "needs two vectors, got shapes ", x1.shape, " and ",
          x2.shape);
  return outer(x1, x2);
}

Value cross(const Value& x1, const Value& x2, int64_t axis) {
  const Value left = moveaxis(x1, {axis}, {-1});
  const Value right = moveaxis(x2, {axis}, {-1});
  require(left.shape.back() == 3 && right.shape.back() == 3, "needs vectors of 3, got ",
          left.shape.back(), " and ", right.shape.back());
  const auto component = [&](int ahead, int behind) {
    return at(left, -1, ahead) * at(right, -1, behind) -
           at(left, -1, behind) * at(right, -1, ahead);
  };
  if (!is_float(left.dtype) || is_complex(right.dtype) || !ChainBuilder::suits(left, {right}))
    return moveaxis(stack({component(1, 2), component(2, 0), component(0, 1)}, -1), {-1}, {axis});
  const Value result =
      new_array({promote(left.dtype, right.dtype), broadcast_shapes(left.shape, right.shape)});
  for (int own = 0; own < 3; ++own) {
    ChainBuilder chain;
    const auto product = [&](int first, int second) {
      return chain.stand_in_for(at(left, -1, first % 3)) * at(right, -1, second % 3);
    };
    const Value ahead = product(own + 1, own + 2);
    chain.finish_into(ahead - product(own + 2, own + 1), at(result, -1, own));
  }
  return moveaxis(result, {-1}, {axis});
}

Value last_diagonal(const Value& x, int64_t offset) { return diagonal(x, offset, -2, -1); }

Value last_trace(const Value& x, int64_t offset, MaybeDType dtype) {
  return trace(x, offset, -2, -1, dtype);
}

// Of values that are not negative, so the largest of none is zero.
Value largest(const Value& sizes, const Dims& axes, bool keepdims) {
  return sizes.count() > 0 ? max(sizes, axes, keepdims) : sum(sizes, axes, {}, keepdims);
}

Value vector_norm(const Value& given, const Axes& axis, bool keepdims, double order) {
  const bool needs_sizes = is_complex(given.dtype) && order != 2;
  const Value x = needs_sizes ? abs(given) : as_inexact(given);
  const Dims axes = axes_or_all(x, axis);
  if (order == 2) return op<"norm">({x}, {{"axes", axes}, {"keepdims", keepdims}});
  if (order == 0) {
    const auto is_counted = [](const Value& each) { return not_equal(each, 0); };
    return cast(reduced<"sum">(x, {}, axes, keepdims, is_counted), x.dtype);
  }
  if (order == 1) return sum_of_sizes(x, axes, keepdims);
  const auto size = [](const Value& each) { return abs(each); };
  Value norms = order > 0 && x.count() == 0 ? sum_of_sizes(x, axes, true)
                : order > 0                 ? reduced<"max">(x, {}, axes, true, size)
                                            : reduced<"min">(x, {}, axes, true, size);
  if (std::isfinite(order)) {
    const Value scale = where((norms > 0) & (norms < kInfinity), norms, 1);
    const Value total = reduced<"sum">(x, {scale}, axes, true, [&](const Value& each) {
      return op<"pow">({abs(each) / scale, order});
    });
    norms = op<"pow">({total, 1 / order}) * scale;
    if (is_differentiated(norms)) norms = flat_where(equal(norms, 0), norms);
  }
  return keepdims ? norms : squeeze(norms, axes);
}

Value norm(const Value& x, const std::optional<RealOrText>& ord, const Axes& axis, bool keepdims) {
  const Dims axes = axes_or_all(x, axis);
  if (!ord) return vector_norm(x, axes, keepdims, 2);
  if (axes.size() == 2) {
    const Value norms = matrix_norm(moveaxis(x, axes, {-2, -1}), keepdims, *ord);
    return keepdims ? moveaxis(norms, {-2, -1}, axes) : norms;
  }
  require(axes.size() == 1 && std::holds_alternative<double>(*ord),
          "this `ord` is not defined over ", axes.size(), " axes");
  return vector_norm(x, axes, keepdims, std::get<double>(*ord));
}

}  // namespace

Value matrix_norm(const Value& given, bool keepdims, const RealOrText& ord) {
  const Value x = as_inexact(matrices(given));
  const Dims last_two{-2, -1};
  if (ord == RealOrText("fro") || ord == RealOrText("f"))
    return vector_norm(x, last_two, keepdims, 2);
  if (ord == RealOrText("nuc")) return sum(as_column(svdvals(x)), last_two, {}, keepdims);
  const double order = std::holds_alternative<double>(ord) ? std::get<double>(ord) : 0;
  require(std::abs(order) == 1 || std::abs(order) == 2 || std::isinf(order),
          "ord must be 'fro', 'nuc', ±1, ±2 or ±inf");
  const Value sizes = std::abs(order) == 2
                          ? as_column(svdvals(x))
                          : vector_norm(x, Dims{std::isinf(order) ? -1 : -2}, true, 1);
  return order > 0 ? largest(sizes, last_two, keepdims) : min(sizes, last_two, keepdims);
}

void add_linalg(Table& table) {
  table.add<outer_of_vectors>(
      "linalg.outer(x1, x2, /)",
      "The matrix of every product of an element of one vector with one of the other.");
  table.add<cross>("linalg.cross(x1, x2, /, *, axis=-1)",
                   "The cross products of the vectors of three elements along an axis.");
  table.add<last_diagonal>(
      "linalg.diagonal(x, /, *, offset=0)",
      "A copy of a diagonal of each matrix; one above the main diagonal if `offset` is positive.");
  table.add<last_trace>("linalg.trace(x, /, *, offset=0, dtype=None)",
                        "The sum of a diagonal of each matrix.");
  table.add<vector_norm>(
      "linalg.vector_norm(x, /, *, axis=None, keepdims=False, ord=2)",
      "`sum(abs(x) ** ord) ** (1 / ord)`, which overflows only if the result does.");
  table.add<matrix_norm>(
      "linalg.matrix_norm(x, /, *, keepdims=False, ord='fro')",
      "The Frobenius norm, or the extreme sum of a column (`ord` ±1) or a row (±inf).\n\n"
      "For ±2 it is the extreme singular value, and for 'nuc' the sum of those.");
  table.add<norm>(
      "linalg.norm(x, /, ord=None, axis=None, keepdims=False)",
      "`vector_norm` over one axis, or `matrix_norm` over two. Without `ord`, any axes will do.");
}

}  // namespace ndb::functions
