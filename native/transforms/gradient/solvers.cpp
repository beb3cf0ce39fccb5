// The rules for solutions, inverses, determinants and triangular factors.
#include "functions/solvers.h"

#include "functions/decompositions.h"
#include "transforms/gradient/rules.h"

namespace ndb::gradient {
namespace {

Value per_matrix(V x) { return with_trailing_axes(x, 2); }

// `x` times the inverse of a triangle.
Value divided_by(V x, V triangle, bool lower) {
  const Value turned = substituted(swapaxes(triangle, -1, -2), swapaxes(x, -1, -2), !lower);
  return swapaxes(turned, -1, -2);
}

// ---- Solutions ----

Value of_sides(V g, V /*y*/, V a) { return op<"solve">({adjoint(a), g}); }

Value of_matrix(V g, V y, V a) { return matmul(-of_sides(g, y, a), adjoint(y)); }

Value of_triangles_sides(const Site& at) {
  const Attributes& given = at.step.attributes;
  return substituted(adjoint(at.x()), at.g, !given.flag("lower"), given.flag("unit"));
}

Value of_triangle(const Site& at) {
  const Attributes& given = at.step.attributes;
  const Value depths = given.flag("lower") ? depths_in(at.x()) : -depths_in(at.x());
  const Value whole = matmul(-of_triangles_sides(at), adjoint(at.y));
  return where(depths >= (given.flag("unit") ? 1 : 0), whole, 0);
}

Value of_inv(V g, V y) {
  const Value turned = adjoint(y);
  return -matmul(matmul(turned, g), turned);
}

// ---- Triangular factors ----

// It is Hermitian, as a change of the matrix must be.
Value of_cholesky(V g, V l) {
  const Value turned = adjoint(l), depths = depths_in(l);
  const Value product = matmul(turned, where(depths >= 0, g, 0));
  const Value lower = where(depths > 0, product, where(equal(depths, 0), product * 0.5, 0));
  return hermitian_part(divided_by(substituted(turned, lower, false), l, true));
}

// What lies beside or below the leading square was solved with that square's factors.
Value of_lu(const Site& at) {
  const int64_t rows = at.y.shape[at.y.rank() - 2], columns = at.y.shape.back();
  const int64_t order = std::min(rows, columns);
  const auto square_of = [&](V x) { return along(along(x, -1, 0, order), -2, 0, order); };
  const Value square = square_of(at.y), is_lower = depths_in(square) > 0;
  const Value l = adjoint(unit_lower_of(square)), u = adjoint(upper_of(square));

  Value g = square_of(at.g), rest;
  if (columns > order) {
    rest = substituted(l, along(at.g, -1, order), false, true);
    g = g - where(is_lower, matmul(rest, adjoint(along(at.y, -1, order))), 0);
  } else if (rows > order) {
    rest = divided_by(along(at.g, -2, order), u, true);
    g = g - where(is_lower, 0, matmul(adjoint(along(at.y, -2, order)), rest));
  }
  const Value through_l = matmul(l, where(is_lower, g, 0));
  const Value inner = where(is_lower, through_l, matmul(where(is_lower, 0, g), u));
  Value share = divided_by(substituted(l, inner, false, true), u, true);
  if (rows != columns) share = concat({share, rest}, columns > order ? -1 : -2);
  return rows_at(share, argsort(at.step.results[1]->value));
}

// ---- Determinants ----

// The others count as the identity, since `inv` would refuse them.
Value inverse_where(V is_regular, V a) {
  return op<"inv">({where(per_matrix(is_regular), a, equal(depths_in(a), 0))});
}

// Accurate however nearly singular it is, but zero if it is exactly so.
Value cofactors(V a, V determinant) {
  return per_matrix(determinant) * swapaxes(inverse_where(abs(determinant) > 0, a), -1, -2);
}

Value cofactors(V a) { return cofactors(a, op<"det">({a})); }

// Along a line of rank 1, cofactors are linear. Almost any such line leads from a singular matrix
// to regular ones, unless its rank is so low that its cofactors are zero.
Value interpolated_cofactors(V a, V is_singular) {
  const int64_t order = a.shape.back();
  const Value positions = iota(order, a.device);
  const Value irregular = cast(op<"sin">({positions * positions}) + 2, real_dtype(a.dtype));
  const Value size = where(is_singular, max(abs(stopped(a)), Dims{-2, -1}) / (4 * order), 0);
  const Value step = per_matrix(size) * outer(irregular, irregular);
  const Value ahead = cofactors(a + step), behind = cofactors(a - step);
  return where(per_matrix(is_singular), ahead * 0.5 + behind * 0.5, ahead);
}

// Their derivatives cancel unless the matrices are far from singular. So this line lifts the last
// two singular values, and along it cofactors are quadratic.
Value extrapolated_cofactors(V a) {
  const Values svd = results_of<"svd">({stopped(where(isfinite(a), a, 0))}, {{"full", false}});
  const int64_t order = a.shape.back();
  const Value size =
      order > 2 ? at(svd[1], -1, order - 3) : at(svd[1], -1, 0) + equal(at(svd[1], -1, 0), 0);
  const Value step = matmul(along(svd[0], -1, -2), along(svd[2], -2, -2)) * per_matrix(size);
  const Value first = cofactors(a + step), second = cofactors(a + step * 2);
  return (first - second) * 3 + cofactors(a + step * 3);
}

Value of_det(V g, V y, V a) {
  if (a.count() == 0 || a.shape.back() == 1) return broadcast_to(per_matrix(g), a.shape);
  const Value is_singular = equal(y, 0);
  // A second derivative takes the steps that a traced one must, and so has its bits.
  const bool is_plain = !is_differentiated(a) && is_nowhere(is_singular);
  Value values = is_plain ? cofactors(a, y) : interpolated_cofactors(a, is_singular);
  if (is_differentiated(a)) {
    // The determinant's own condition, which scaling rows or columns does not change.
    const Value terms = max(abs(stopped(a) * stopped(values)), Dims{-2, -1});
    const double limit = real_dtype(a.dtype) == DType::float32 ? 0x1p8 : 0x1p16;
    const Value is_near = is_singular | (terms > abs(stopped(y)) * limit);
    if (!is_nowhere(is_near))
      values =
          with_gradient_of(values, where(per_matrix(is_near), extrapolated_cofactors(a), values));
  }
  return per_matrix(g) * conjugated(values);
}

// A singular matrix gets NaN, unless its results are unused.
Value of_slogdet(const Site& at) {
  const Value is_regular = isfinite(at.step.results[1]->value);
  Value g = at.gradients[1];
  if (is_complex(at.y.dtype)) g = from_parts(g, imaginary_part(at.g * conjugated(at.y)));
  const Value weight = where(is_regular | equal(at.gradients[1], 0), g, kNaN);
  return per_matrix(weight) * adjoint(inverse_where(is_regular, at.x()));
}

}  // namespace

void add_solver_rules(RuleTable& t) {
  t.define("solve", {of_matrix, of_sides});
  t.define("solve_triangular", {of_triangle, of_triangles_sides});
  t.define("inv", {of_inv});
  t.define("cholesky", {of_cholesky});
  t.define("lu", {of_lu});
  t.define("det", {of_det});
  t.define("slogdet", {of_slogdet});
}

}  // namespace ndb::gradient
