// Matrix products.
#include "functions/complex.h"
#include "functions/table.h"

namespace ndb::functions {

Value matmul(const Value& x1, const Value& x2) { return op<"matmul">({x1, x2}); }

Value outer(const Value& x1, const Value& x2) { return reshape(x1, {x1.count(), 1}) * ravel(x2); }

Value vecdot(const Value& x1, const Value& x2, int64_t axis) {
  const Value left = moveaxis(conjugated(x1), {axis}, {-1});
  const Value right = moveaxis(x2, {axis}, {-1});
  require(left.shape.back() == right.shape.back(), "the vectors have lengths ", left.shape.back(),
          " and ", right.shape.back());
  if (left.rank() == 1 && right.rank() == 1) return matmul(left, right);
  return as(sum_of_products(left, right, {-1}, false), promote(left.dtype, right.dtype));
}

namespace {

Value contract(const Value& x1, const Value& x2, const Dims& axes1, const Dims& axes2) {
  const Dims lengths = permuted(x1.shape, normalize_axes(axes1, x1.rank()));
  require(lengths == permuted(x2.shape, normalize_axes(axes2, x2.rank())), "axes ", axes1, " of ",
          x1.shape, " do not match axes ", axes2, " of ", x2.shape);
  const int count = lengths.size();
  const Value left = moveaxis(x1, axes1, axis_range(-count, count));
  const Value right = moveaxis(x2, axes2, axis_range(0, count));
  const Dims rows = left.shape.first(left.rank() - count);
  const Dims columns = right.shape.from(count);
  const Value product = matmul(reshape(left, {rows.product(), lengths.product()}),
                               reshape(right, {lengths.product(), columns.product()}));
  return reshape(product, rows + columns);
}

Value tensordot(const Value& x1, const Value& x2, const Lists& axes) {
  if (axes.depth > 0) {
    require(axes.lists.size() == 2, "`axes` must be a number, or the axes of each array");
    return contract(x1, x2, axes.lists[0], axes.lists[1]);
  }
  const int64_t count = axes.lists[0][0];
  require(count >= 0, "the number of axes cannot be negative, got ", count);
  return contract(x1, x2, axis_range(-count, count), axis_range(0, count));
}

Value dot(const Argument& x1, const Argument& x2) {
  if (x1.shape().empty() || x2.shape().empty()) return x1 * x2;
  if (x2.shape().size() <= 2) return op<"matmul">({x1, x2});
  return contract(as_array(x1), as_array(x2), {-1}, {-2});
}

}  // namespace

void add_products(Table& table) {
  table.add<matmul>("matmul(x1, x2, /)",
                    "The product of matrices, of stacks of them, or of vectors.");
  table.add<dot>(
      "dot(x1, x2, /)",
      "`matmul` up to two axes. With more, every row of `x1` meets every matrix of `x2`.");
  table.add<outer>("outer(x1, x2, /)",
                   "The matrix of every product of an element of `x1` with one of `x2`.");
  table.add<vecdot>("vecdot(x1, x2, /, *, axis=-1)",
                    "The dot products along an axis, summed pairwise. The other axes broadcast.\n\n"
                    "A complex `x1` is conjugated.");
  table.add<tensordot>("tensordot(x1, x2, /, axes=2)",
                       "Sums products over pairs of axes: those listed, or so many of the last of "
                       "`x1` with the first of `x2`.");
}

}  // namespace ndb::functions
