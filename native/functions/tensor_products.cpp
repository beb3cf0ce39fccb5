// NumPy's products of arrays of any rank.
#include "functions/tensor_products.h"

#include "functions/complex.h"
#include "functions/table.h"
#include "ops/complex.h"

namespace ndb::functions {
namespace {

Value kron(const Value& a, const Value& b) {
  const int rank = std::max(a.rank(), b.rank());
  const Dims outer = with_rank(a, rank).shape;
  const Dims inner = with_rank(b, rank).shape;
  Dims left, right, joined;
  for (int axis = 0; axis < rank; ++axis) {
    left = left + Dims{outer[axis], 1};
    right = right + Dims{1, inner[axis]};
    joined.push_back(outer[axis] * inner[axis]);
  }
  const Value blocks = reshape(a, left);
  return reshape(blocks * reshape(b, right), joined);
}

Value inner(const Argument& a, const Argument& b) {
  if (a.shape().empty() || b.shape().empty()) return a * b;
  const int64_t terms = a.shape().back();
  require(terms == b.shape().back(), "the last axes have lengths ", terms, " and ",
          b.shape().back());
  if (b.shape().size() == 1) return op<"matmul">({a, b});
  const Dims columns = b.shape().first(b.shape().size() - 1);
  const Value right = transposed(reshape(as_array(b), {columns.product(), terms}));
  return reshape(op<"matmul">({a, right}), a.shape().first(a.shape().size() - 1) + columns);
}

}  // namespace

Value vdot(const Value& a, const Value& b) {
  require(a.count() == b.count(), "the arrays have ", a.count(), " and ", b.count(), " elements");
  if (auto total = dot_on_host(a, b, /*conjugates_first=*/true)) return std::move(*total);
  const Value left = conjugated(ravel(a));
  return matmul(left, ravel(b));
}

void add_tensor_products(Table& table) {
  table.add<kron>("kron(x1, x2, /)",
                  "The Kronecker product: a block of `x2` times each element of `x1`.");
  table.add<inner>("inner(x1, x2, /)",
                   "The sums of products along the last axes, for every pair of lines.");
  table.add<vdot>("vdot(x1, x2, /)",
                  "The dot product of the flattened arrays, with `x1` conjugated.");
}

}  // namespace ndb::functions
