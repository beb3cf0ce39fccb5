// The rules for solutions, inverses, determinants and triangular factors.
#include "functions/solvers.h"

#include "transforms/gradient/rules.h"
#include "transforms/loops.h"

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
  const Value half = divided_by(substituted(turned, lower, false), l, true) * 0.5;
  return half + adjoint(half);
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

// These are right unless it is singular, and their derivatives unless it nearly is.
struct Cofactors {
  Cofactors(V a, V determinant)
      : inverse(swapaxes(inverse_where(abs(determinant) > 0, a), -1, -2)),
        values(per_matrix(determinant) * inverse) {}
  Value inverse, values;  // the first is transposed
};

// Along a line on which only the last two singular values grow, cofactors are quadratic. So three
// regular matrices give them, with their derivatives. Below that rank, all of those are zero.
Value extrapolated_cofactors(V a) {
  const Values svd = results_of<"svd">({stopped(where(isfinite(a), a, 0))}, {{"full", false}});
  const int64_t order = a.shape.back();
  Value size = at(svd[1], -1, std::max<int64_t>(order - 3, 0));
  if (order < 3) size = where(size > 0, size, 1);
  const Value step = matmul(along(svd[0], -1, -2), along(svd[2], -2, -2)) * per_matrix(size);
  const auto after = [&](int steps) {
    const Value moved = a + step * steps;
    return Cofactors(moved, op<"det">({moved})).values;
  };
  const Value first = after(1), second = after(2);
  return (first - second) * 3 + after(3);
}

Value of_det(V g, V y, V a) {
  if (a.count() == 0) return zeros(a.shape, a);
  const Cofactors plain(a, y);
  // The determinant's own condition, which scaling rows or columns does not change.
  const Value condition = max(abs(stopped(a) * stopped(plain.inverse)), Dims{-2, -1});
  const double limit = real_dtype(a.dtype) == DType::float32 ? 0x1p16 : 0x1p36;
  const Value is_singular = equal(y, 0) | (condition > limit);
  const auto mended = [](const Values& given) -> Values {
    return {where(per_matrix(given[2]), extrapolated_cofactors(given[1]), given[0])};
  };
  const auto kept = [](const Values& given) -> Values { return {given[0]}; };
  const Values cofactors = cond(any(is_singular, {}), mended, kept, {plain.values, a, is_singular});
  return per_matrix(g) * conjugated(cofactors[0]);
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
