// The rules for matrix products.
#include "transforms/gradient/rules.h"

namespace ndb::gradient {
namespace {

Value as_rows(V x) { return reshape(x, {-1, x.shape.back()}); }

Value of_left(V g, V /*y*/, V a, V b) {
  const Matrices of(g, a, b);
  return matmul(of.g, swapaxes(of.right, -1, -2));
}

Value of_right(V g, V /*y*/, V a, V b) {
  Matrices of(g, a, b);
  if (of.right.rank() == 2) {  // the whole stack is so many more rows, and the product sums them
    of.g = as_rows(of.g);
    of.left = as_rows(of.left);
  }
  const Value product = matmul(swapaxes(of.left, -1, -2), of.g);
  return b.rank() == 1 ? indexed(product, "..., 0") : product;
}

// A right operand is often a transposed matrix, as in `x @ weight.T`. The same sums then lie in
// memory as the matrix itself does, so an update reads both in one order.
Value of_right_in_its_layout(const Site& at) {
  const Node& right = *at.step.operands[1];
  if (right.step == nullptr || !right.step->is("permute") || right.value.rank() != 2)
    return of_right(at.g, at.y, at.x(), at.operand(1));
  return transposed(matmul(transposed(as_rows(at.g)), as_rows(at.x())));
}

// `gemm` leaves out a term whose factor is zero, even if it holds NaN.
Value unless_unused(V factor, V share) {
  return factor * where(equal(factor, 0) & ~isfinite(share), 0, share);
}

}  // namespace

Matrices::Matrices(Value gradient, Value a, Value b)
    : g(std::move(gradient)), left(std::move(a)), right(std::move(b)) {
  if (right.rank() == 1) {
    g = indexed(g, "..., None");
    right = indexed(right, ":, None");
  }
  if (left.rank() == 1) {
    g = indexed(g, "..., None, :");
    left = indexed(left, "None");
  }
}

void add_product_rules(RuleTable& t) {
  t.define("matmul", Kind::product, {of_left, of_right_in_its_layout});
  t.define(
      "gemm", Kind::product,
      {[](V g, V y, V a, V b, V, V alpha) { return unless_unused(alpha, of_left(g, y, a, b)); },
       [](V g, V y, V a, V b, V, V alpha) { return unless_unused(alpha, of_right(g, y, a, b)); },
       [](V g, V, V, V, V, V, V beta) { return unless_unused(beta, g); },
       [](V g, V, V a, V b) { return g * matmul(a, b); }, [](V g, V, V, V, V c) { return g * c; }});
}

}  // namespace ndb::gradient
