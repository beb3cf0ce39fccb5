// Linear systems, inverses and determinants.
#include "functions/solvers.h"

#include "functions/table.h"

namespace ndb::functions {

Value depths_in(const Value& x) {
  const Value rows = iota(x.shape[x.rank() - 2], x.device);
  return with_trailing_axes(rows, 1) - iota(x.shape.back(), x.device);
}

Value unit_lower_of(const Value& packed) {
  const Value columns = along(packed, -1, 0, packed.shape[packed.rank() - 2]);
  const Value depths = depths_in(columns);
  return where(depths > 0, columns, equal(depths, 0));
}

Value upper_of(const Value& packed) {
  const Value rows = along(packed, -2, 0, packed.shape.back());
  return where(depths_in(rows) > 0, 0, rows);
}

namespace {

Value flipped(const Value& x) { return swapaxes(x, -1, -2); }

const Value& require_square(const Value& x) {
  if (x.rank() < 2 || x.shape.back() != x.shape[x.rank() - 2])
    fail(NDB_LINALG_ERROR, "needs a square matrix or a stack of them, got shape ", x.shape);
  return x;  // NOLINT(bugprone-return-const-ref-from-parameter): it only checks
}

// Has `solver` take `a` and `b` as stacks of matrices of one dtype.
Value solution(const Value& given_a, const Value& given_b,
               const std::function<Value(const Value&, const Value&)>& solver) {
  Value a = as_inexact(require_square(given_a)), b = as_inexact(given_b);
  const int64_t order = a.shape.back();
  require(b.rank() > 0 && b.shape[std::max(b.rank() - 2, 0)] == order, "for matrices of order ",
          order, ", b must be a vector of that length or have that many rows, got shape ", b.shape);
  const DType dtype = promote(a.dtype, b.dtype);
  a = build::as(a, dtype);
  b = build::as(b, dtype);
  if (b.rank() == 1) b = reshape(b, {order, 1});
  const Dims stack = broadcast_shapes(a.shape.first(a.rank() - 2), b.shape.first(b.rank() - 2));
  const auto stacked = [&](const Value& x) {
    const Dims shape = stack + x.shape.from(x.rank() - 2);
    return x.shape == shape ? x : broadcast_to(x, shape);
  };
  const Value x = solver(stacked(a), stacked(b));
  return given_b.rank() == 1 ? reshape(x, stack + Dims{order}) : x;
}

enum class Transposition : uint8_t { none, plain, conjugating };

Transposition transposition(const RealOrText& trans) {
  if (const auto* letter = std::get_if<std::string_view>(&trans))
    return static_cast<Transposition>(choice("trans", *letter, {"N", "T", "C"}));
  const double number = std::get<double>(trans);
  require(number == 0 || number == 1 || number == 2, "trans must be 0, 1, 2, 'N', 'T' or 'C'");
  return static_cast<Transposition>(static_cast<int>(number));
}

Value turned(const Value& a, Transposition how) {
  return how == Transposition::none ? a : how == Transposition::plain ? flipped(a) : adjoint(a);
}

Value solve(const Value& x1, const Value& x2) {
  // As columns of one matrix, a stack spares the gradient a matrix for each of its own.
  if (is_differentiated(x1) && x1.rank() == 2 && x2.rank() > 2) {
    const Value sides = moveaxis(x2, {-2}, {0});
    const Value x = solve(x1, reshape(sides, {sides.shape[0], sides.shape.from(1).product()}));
    return moveaxis(reshape(x, sides.shape), {0}, {-2});
  }
  return solution(x1, x2, [](const Value& a, const Value& b) { return op<"solve">({a, b}); });
}

Value solve_triangular(const Value& a, const Value& b, const RealOrText& trans, bool lower,
                       bool unit_diagonal) {
  const Transposition how = transposition(trans);
  return solution(
      turned(require_square(a), how), b, [&](const Value& triangle, const Value& sides) {
        return substituted(triangle, sides, lower == (how == Transposition::none), unit_diagonal);
      });
}

Value cholesky(const Value& given, bool upper) {
  const Value x = as_inexact(require_square(given));
  return upper ? flipped(op<"cholesky">({flipped(x)})) : op<"cholesky">({x});
}

Value cho_solve(const Value& c, bool lower, const Value& b) {
  return solution(c, b, [&](const Value& factor, const Value& sides) {
    const Value other = adjoint(factor);
    return substituted(lower ? other : factor, substituted(lower ? factor : other, sides, true),
                       false);
  });
}

Values lu_factor(const Value& a) { return results_of<"lu">({as_inexact(a)}); }

Values lu(const Value& a, bool permute_l, bool p_indices) {
  const Values factors = lu_factor(a);
  const Value l = unit_lower_of(factors[0]), u = upper_of(factors[0]);
  const Value places = argsort(factors[1]);
  if (permute_l) return {rows_at(l, places), u};
  if (p_indices) return {places, l, u};
  const Value ones = equal(with_trailing_axes(places, 1), iota(places.shape.back(), a.device));
  return {cast(ones, real_dtype(l.dtype)), l, u};
}

Value lu_solve(const Value& lu, const Value& rows, const Value& b, const RealOrText& trans) {
  const Transposition how = transposition(trans);
  require(rows.shape == require_square(lu).shape.first(lu.rank() - 1), "factors of shape ",
          lu.shape, " cannot have `rows` of shape ", rows.shape);
  return solution(turned(lu, how), b, [&](const Value& packed, const Value& sides) {
    const Value order = with_rank(rows, sides.rank() - 1);
    const bool is_plain = how == Transposition::none;
    const Value half =
        substituted(packed, is_plain ? rows_at(sides, order) : sides, true, is_plain);
    const Value x = substituted(packed, half, false, !is_plain);
    // Swaps add up to more, unless there are none.
    const int64_t count = order.shape.back();
    const Value is_order = equal(sum(order, Dims{-1}, {}, true), count * (count - 1) / 2);
    return checked(is_plain ? x : rows_at(x, argsort(order)), with_trailing_axes(is_order, 1),
                   "`rows` must name each row once, as ndbridge's lu_factor gives them; SciPy's "
                   "gives a list of swaps instead");
  });
}

Value inv(const Value& x) { return op<"inv">({as_inexact(x)}); }
Value det(const Value& x) { return op<"det">({as_inexact(x)}); }
Values slogdet(const Value& x) { return results_of<"slogdet">({as_inexact(x)}); }

Value matrix_power(const Value& x, int64_t n) {
  require_square(x);
  if (n == 0) return cast(broadcast_to(equal(depths_in(x), 0), x.shape), x.dtype);
  if (n == 1) return copy(x);
  Value square = n < 0 ? inv(x) : x;
  std::optional<Value> product;
  for (int64_t bits = std::abs(n); bits > 0; bits /= 2) {
    if (bits % 2 == 1) product = product ? matmul(*product, square) : square;
    if (bits > 1) square = matmul(square, square);
  }
  return product.value();
}

}  // namespace

void add_solvers(Table& table) {
  table.add<solve>(
      "linalg.solve(x1, x2, /)",
      "The `x` with `x1 @ x == x2`, by LU with partial pivoting.\n\n"
      "`x2` is a vector if it has one axis, and otherwise a matrix or a stack. Stacks broadcast. "
      "An exactly zero pivot is an error.");
  table.add<solve_triangular>(
      "linalg.solve_triangular(a, b, trans=0, lower=False, unit_diagonal=False)",
      "`solve` with the upper or the lower triangle of `a`.\n\n"
      "`trans` is 1 or 'T' for its transpose, and 2 or 'C' for its conjugate transpose.");
  table.add<inv>("linalg.inv(x, /)", "The inverse. An exactly zero pivot is an error.");
  table.add<det>("linalg.det(x, /)", "The determinant, which overflows only if the result does.");
  table.add<slogdet>("linalg.slogdet(x, /) -> SlogdetResult sign logabsdet",
                     "The determinant's sign, and the logarithm of its size: 0 and -inf for a "
                     "singular matrix.");
  table.add<cholesky>(
      "linalg.cholesky(x, /, *, upper=False)",
      "The lower triangle whose product with its conjugate transpose is `x`.\n\n"
      "It reads only the lower triangle. With `upper`, it reads the upper one and gives that "
      "transpose. A matrix that is not positive definite is an error.");
  table.add<cho_solve>("linalg.cho_solve(c, lower, b)",
                       "`solve` for the matrix whose Cholesky factor is the lower or the upper "
                       "triangle of `c`.");
  table.add<lu>(
      "linalg.lu(a, permute_l=False, *, p_indices=False) -> tuple",
      "A permutation, a lower triangle with a diagonal of ones, and an upper one, whose product "
      "is `a`.\n\nWith `permute_l`, the first two come multiplied. With `p_indices`, the "
      "permutation is the order in which to take the lower triangle's rows.");
  table.add<lu_factor>(
      "linalg.lu_factor(a) -> LUFactors lu rows",
      "Both triangles of `lu` in one matrix, and the rows of `a` in the order that their product "
      "has them.\n\nSciPy's gives a list of swaps in place of `rows`.");
  table.add<lu_solve>(
      "linalg.lu_solve(lu, rows, b, trans=0)",
      "`solve` with the results of `lu_factor`. `trans` is as in `solve_triangular`.");
  table.add<matrix_power>(
      "linalg.matrix_power(x, n, /)",
      "The product of `n` copies of a matrix, or of its inverse if `n` is negative.");
}

}  // namespace ndb::functions
