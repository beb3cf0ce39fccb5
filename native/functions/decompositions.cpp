// Orthogonal decompositions, and what is computed from them.
#include "functions/decompositions.h"

#include "functions/solvers.h"
#include "functions/table.h"

namespace ndb::functions {

Value as_row(const Value& x) { return swapaxes(as_column(x), -1, -2); }
Value as_column(const Value& x) { return with_trailing_axes(x, 1); }

Value from_lower(const Value& x) {
  const Value depth = depths_in(x);
  const Value mirrored = where(depth > 0, x, adjoint(x));
  return is_complex(x.dtype) ? where(equal(depth, 0), real_part(x), mirrored) : mirrored;
}

Value quotient_or_zero(const Argument& dividend, const Value& divisor) {
  const Value is_zero = equal(divisor, 0);
  return where(is_zero, 0, dividend / where(is_zero, 1, divisor));
}

Value svdvals(const Value& x) { return op<"svdvals">({as_inexact(x)}); }

namespace {

using Tolerance = std::optional<Argument>;

int64_t rows_of(const Value& x) { return x.shape[x.rank() - 2]; }

const Value& checked_matrices(const Value& x) {
  if (x.rank() < 2)
    fail(NDB_LINALG_ERROR, "needs a matrix or a stack of them, got shape ", x.shape);
  return x;  // NOLINT(bugprone-return-const-ref-from-parameter): it only checks
}

Values qr(const Value& x, std::string_view mode) {
  require(mode != "r", "mode 'r' would give one array, and this gives two; use `qr_r`");
  const bool is_full = choice("mode", mode, {"reduced", "complete"}) == 1;
  return results_of<"qr">({as_inexact(x)}, {{"full", is_full}});
}

Value qr_r(const Value& x) { return op<"qr_r">({as_inexact(x)}); }

// With the triangle that is to be read as the lower one.
Value lower_form(const Value& x, std::string_view triangle) {
  const int chosen = triangle == "l"   ? 0
                     : triangle == "u" ? 1
                                       : choice("UPLO", triangle, {"L", "U"});
  return chosen == 0 ? as_inexact(x) : adjoint(as_inexact(checked_matrices(x)));
}

Values eigh(const Value& x, std::string_view triangle) {
  return results_of<"eigh">({lower_form(x, triangle)});
}

Value eigvalsh(const Value& x, std::string_view triangle) {
  return op<"eigvalsh">({lower_form(x, triangle)});
}

Values svd(const Value& x, bool full_matrices) {
  return results_of<"svd">({as_inexact(x)}, {{"full", full_matrices}});
}

double default_tolerance(const Value& x) {
  return static_cast<double>(std::max(rows_of(x), x.shape.back())) * epsilon_of(x.dtype);
}

// Which of each matrix's values are larger in size than its tolerance.
Value exceeds(const Value& values, const Argument& tolerance, bool is_relative) {
  const Value sizes = abs(stopped(values));
  const auto beyond = [&](const Argument& limit) {
    if (!is_relative || sizes.count() == 0) return sizes > limit;
    return sizes > max(sizes, Dims{-1}, true) * limit;
  };
  return tolerance.is_number() ? beyond(tolerance)
                               : beyond(as_column(stopped(as_array(tolerance))));
}

// A thin SVD that no gradient follows, without its negligible values. Those of a Hermitian matrix
// keep their signs.
struct Truncation {
  Truncation(const Value& x, const Argument& tolerance, bool hermitian) {
    const Values parts = hermitian ? eigh(stopped(x), "L") : svd(stopped(x), false);
    u = parts[hermitian ? 1 : 0];
    values = parts[hermitian ? 0 : 1];
    v = hermitian ? u : adjoint(parts[2]);
    is_kept = exceeds(values, tolerance, true);
    kept = where(is_kept, values, 0);
  }

  Value inverse() const { return matmul(quotient_or_zero(v, as_row(kept)), adjoint(u)); }
  Value solve(const Value& b) const {
    return matmul(v, quotient_or_zero(matmul(adjoint(u), b), as_column(kept)));
  }

  // What the dropped values add to the inverse's slope, as a linear function of the matrix.
  Value coupling(const Value& x) const {
    const Value large = as_column(kept), small = as_row(where(is_kept, 0, values));
    const Value ratio = quotient_or_zero(small, large);
    const Value weights = quotient_or_zero(ratio, (large - small) * (large + small));
    const auto mirrored = [](const Value& half) { return half + swapaxes(half, -1, -2); };
    const Value turned = matmul(matmul(adjoint(u), x), v);
    const Value direct = mirrored(weights) * turned;
    return matmul(matmul(v, direct + mirrored(weights * ratio) * adjoint(turned)), adjoint(u));
  }

  Value u, values, v, is_kept, kept;
};

// Its gradient does not go through the singular vectors, which have none where values repeat.
Value pseudo_inverse(const Value& x, const Tolerance& tolerance, bool hermitian) {
  const Truncation parts(x, tolerance.value_or(default_tolerance(x)), hermitian);
  Value inverse = parts.inverse();
  if (!is_differentiated(x)) return inverse;
  const Value whole = hermitian ? with_gradient_of(from_lower(stopped(x)), hermitian_part(x)) : x;
  const bool complex = is_complex(x.dtype);
  const Value carrier = where(true, to_reals(inverse), to_reals(adjoint(whole)));
  inverse = from_reals(with_rule(carrier, complex ? "complex_pinv" : "pinv"), complex);
  return tolerance ? with_gradient_of(inverse, inverse + parts.coupling(whole)) : inverse;
}

Value pinv(const Value& x, const Tolerance& rcond, bool hermitian, const Tolerance& rtol) {
  require(!rcond || !rtol, "takes `rcond` or `rtol`, but not both");
  return pseudo_inverse(as_inexact(checked_matrices(x)), rcond ? rcond : rtol, hermitian);
}

Value matrix_rank(const Value& given, const Tolerance& tol, bool hermitian, const Tolerance& rtol) {
  require(!tol || !rtol, "takes `tol` or `rtol`, but not both");
  if (given.rank() < 2) return cast(any(not_equal(given, 0), {}), DType::int64);
  const Value x = as_inexact(stopped(given));
  const Value values = hermitian ? eigvalsh(x, "L") : svdvals(x);
  return sum(exceeds(values, tol ? *tol : rtol.value_or(default_tolerance(x)), !tol), Dims{-1});
}

Value squared_lengths(const Value& columns) {
  return sum(real_part(columns * conjugated(columns)), Dims{-2});
}

// Like lstsq, with residuals for any rank, and no gradient.
Values least_squares(Value a, Value b, double tolerance) {
  const int64_t rows = rows_of(a), columns = a.shape.back();
  // The R of both has Q^H b beside the matrix's own, so Q is never formed.
  if (rows > columns && b.shape.back() <= columns &&
      a.shape.first(a.rank() - 2) == b.shape.first(b.rank() - 2)) {
    const Value r = qr_r(concat({a, b}, -1));
    a = along(r, -1, 0, columns);
    b = along(r, -1, columns);
  }
  const Truncation parts(a, tolerance, false);
  const Value x = parts.solve(b);
  return {x, squared_lengths(b - matmul(a, x)), cast(sum(parts.is_kept, Dims{-1}), DType::int32),
          parts.values};
}

Value cond(const Value& given, const std::optional<RealOrText>& p) {
  const Value x = as_inexact(checked_matrices(given));
  if (rows_of(x) == 0 || x.shape.back() == 0)
    fail(NDB_LINALG_ERROR, "is not defined for empty matrices");
  const RealOrText order = p.value_or(2.0);
  if (order == RealOrText(2.0) || order == RealOrText(-2.0)) {
    const Value values = svdvals(x);
    const Value largest = at(values, -1, 0), smallest = at(values, -1, -1);
    const Value ratio = order == RealOrText(2.0) ? largest / smallest : smallest / largest;
    return where(equal(largest, 0), kInfinity, ratio);
  }
  const Value is_singular = equal(results_of<"slogdet">({stopped(x)})[0], 0);
  const Value identity = equal(depths_in(x), 0);
  const Value inverse = op<"inv">({where(with_trailing_axes(is_singular, 2), identity, x)});
  const Value own = matrix_norm(x, false, order);
  const Value product = own * matrix_norm(inverse, false, order);
  return where((is_singular | isnan(product)) & ~isnan(own), kInfinity, product);
}

}  // namespace

Values lstsq(const Value& given, const Value& right, std::optional<double> rcond) {
  const DType dtype = promote(as_inexact(checked_matrices(given)).dtype, as_inexact(right).dtype);
  const Value a = as(given, dtype);
  const Value b = as(right.rank() == 1 ? as_column(right) : checked_matrices(right), dtype);
  if (rows_of(a) != rows_of(b))
    fail(NDB_LINALG_ERROR, "`a` has ", rows_of(a), " rows, but `b` has ", rows_of(b));
  // As in LAPACK, one that is out of range stands for the rounding error.
  if (rcond && (*rcond <= 0 || *rcond >= 1)) rcond = epsilon_of(dtype) / 2;

  Values found = least_squares(stopped(a), stopped(b), rcond.value_or(default_tolerance(a)));
  Value &x = found[0], &residuals = found[1];
  if (is_differentiated(a) || is_differentiated(b)) {
    const Tolerance tolerance = rcond ? Tolerance(*rcond) : std::nullopt;
    x = with_gradient_of(x, matmul(pseudo_inverse(a, tolerance, false), b));
    residuals = with_gradient_of(residuals, squared_lengths(b - matmul(a, x)));
    if (is_differentiated(a)) found[3] = with_gradient_of(found[3], svdvals(a));
  }
  if (rows_of(a) <= a.shape.back())
    residuals = filled(x.shape.first(x.rank() - 2) + Dims{0}, 0, residuals.dtype, x.device);
  if (right.rank() == 1) x = at(x, -1, 0);
  return found;
}

void add_decompositions(Table& table) {
  table.add<qr>(
      "linalg.qr(x, /, mode='reduced') -> QRResult Q R",
      "`Q` with orthonormal columns and an upper triangular `R`, whose product is `x`.\n\n"
      "With the mode 'complete', `Q` is square. The signs are LAPACK's.");
  table.add<qr_r>("linalg.qr_r(x, /)", "The `R` of `qr` alone, in about half the time.");
  table.add<eigh>(
      "linalg.eigh(x, /, UPLO='L') -> EighResult eigenvalues eigenvectors",
      "The ascending eigenvalues of a symmetric or Hermitian matrix, and eigenvectors as "
      "columns.\n\n"
      "It reads only the lower ('L') or the upper ('U') triangle. In each vector, the first "
      "element of largest size is real and positive.");
  table.add<eigvalsh>("linalg.eigvalsh(x, /, UPLO='L')", "The eigenvalues of `eigh` alone.");
  table.add<svd>("linalg.svd(x, /, full_matrices=True) -> SVDResult U S Vh",
                 "The singular value decomposition, with the values descending.\n\n"
                 "With `full_matrices`, `U` and `Vh` are square. In each row of `Vh` that has a "
                 "value, the first element of largest size is real and positive.");
  table.add<svdvals>("linalg.svdvals(x, /)", "The singular values, descending.");
  table.add<pinv>(
      "linalg.pinv(x, /, rcond=None, hermitian=False, *, rtol=None)",
      "The Moore-Penrose pseudo-inverse.\n\n"
      "Singular values up to `rtol` (or `rcond`) times the largest count as zero. By default that "
      "is the longer side times the dtype's epsilon. If `hermitian`, it reads the lower triangle.");
  table.add<matrix_rank>(
      "linalg.matrix_rank(x, /, tol=None, hermitian=False, *, rtol=None)",
      "How many singular values exceed `tol`, or else `rtol` times the largest, as for `pinv`.");
  table.add<lstsq>(
      "linalg.lstsq(a, b, /, rcond=None) -> LstsqResult solution residuals rank singular_values",
      "The shortest `x` that minimises the length of `a @ x - b`, with `rcond` as for `pinv`.\n\n"
      "The residuals are each column's squared length. There are none unless `a` is tall.");
  table.add<cond>(
      "linalg.cond(x, /, p=None)",
      "The condition number in the norm `p` of `matrix_norm`, by default the largest singular "
      "value over the smallest.");
}

}  // namespace ndb::functions
