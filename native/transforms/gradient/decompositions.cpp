// The rules for orthogonal decompositions. Where values repeat, a vector has no derivative within
// their subspace, and that part counts as zero. Whatever does not depend on it stays right.
#include "functions/decompositions.h"

#include "functions/solvers.h"
#include "transforms/gradient/rules.h"

namespace ndb::gradient {
namespace {

V result(const Site& at, int position) { return at.step.results[position]->value; }

// a^H b.
Value overlaps(V a, V b) { return matmul(adjoint(a), b); }
Value skew(V x) { return x - adjoint(x); }

// Between each two values. One that rounding alone could have made is zero.
Value gaps(V values) {
  const Value sizes = abs(stopped(values)) * (16 * epsilon_of(values.dtype));
  const Value gap = as_row(values) - as_column(values);
  return where(abs(stopped(gap)) <= as_row(sizes) + as_column(sizes), 0, gap);
}

// The first columns of an orthogonal matrix, and their gradient.
struct Basis {
  // The other columns are any that complete these, unless there is just one, and it is real.
  Basis(V all, V gradient, int64_t count)
      : columns(along(all, -1, 0, count)), g(along(gradient, -1, 0, count)) {
    const int64_t others = all.shape.back() - count;
    if (others == 0) return;
    const Value rest = along(gradient, -1, count);
    if (others == 1 && !is_complex(all.dtype)) {
      g = g - matmul(along(all, -1, count), overlaps(rest, columns));
    } else {
      g = checked(g, functions::all(equal(rest, 0), Dims{-2, -1}, true),
                  "the vectors that only complete a square basis have no gradient; use the "
                  "reduced decomposition, or leave them out of the result");
    }
  }

  // For each column, the slope as it is multiplied by exp(i t).
  Value phase_slopes() const {
    return sum(imaginary_part(conjugated(columns) * g), Dims{-2}, {}, true);
  }

  // Each column is turned so that its largest element stays real. That has the largest real part.
  void hold_phases(V slopes) {
    if (columns.count() == 0) return;
    const Value real = real_part(columns);
    const Value pivots = op<"argmax">({real}, {{"axis", -2}, {"keepdims", true}});
    const Value is_pivot = equal(as_column(iota(real.shape[real.rank() - 2], real.device)), pivots);
    g = from_parts(real_part(g),
                   imaginary_part(g) - quotient_or_zero(slopes, where(is_pivot, real, 0)));
  }

  Value columns, g;
};

// ---- QR ----

// For a square R.
Value through_triangle(V q, V r, V q_gradient, V r_gradient) {
  const Value first = matmul(r, adjoint(r_gradient));
  const Value sum = q_gradient + matmul(q, from_lower(first - overlaps(q_gradient, q)));
  return adjoint(substituted(r, adjoint(sum), false));
}

Value through_qr(V a, V all_q, V all_r, V q_gradient, V r_gradient) {
  const int64_t count = std::min(a.shape[a.rank() - 2], a.shape.back());
  const Basis q(all_q, q_gradient, count);
  const Value r = along(all_r, -2, 0, count), g = along(r_gradient, -2, 0, count);
  if (count == a.shape.back()) return through_triangle(q.columns, r, q.g, g);
  // A wide matrix's first columns decide Q.
  const Value rest = along(g, -1, count);
  const Value total = q.g + matmul(along(a, -1, count), adjoint(rest));
  const Value first =
      through_triangle(q.columns, along(r, -1, 0, count), total, along(g, -1, 0, count));
  return concat({first, matmul(q.columns, rest)}, -1);
}

Value of_qr(const Site& at) {
  return through_qr(at.x(), at.y, result(at, 1), at.g, at.gradients[1]);
}

Value of_qr_r(V g, V /*y*/, V a) {
  const Values parts = results_of<"qr">({a}, {{"full", false}});
  return through_qr(a, parts[0], parts[1], zeros(parts[0].shape, a), g);
}

// ---- Hermitian matrices ----

// Only the lower triangle was read, and each element of it stood for two.
Value on_lower_triangle(V hermitian) {
  const Value depth = depths_in(hermitian);
  const Value diagonal = where(equal(depth, 0), real_part(hermitian), 0);
  return where(depth > 0, hermitian * 2, diagonal);
}

Value of_eigh(const Site& at) {
  Basis v(result(at, 1), at.gradients[1], at.y.shape.back());
  if (is_complex(v.g.dtype)) v.hold_phases(v.phase_slopes());
  const Value turns = quotient_or_zero(skew(overlaps(v.columns, v.g)), gaps(at.y) * 2);
  const Value stretched = v.columns * as_row(at.g);
  return on_lower_triangle(matmul(stretched + matmul(v.columns, turns), adjoint(v.columns)));
}

Value of_eigvalsh(V g, V /*y*/, V a) {
  const Value v = results_of<"eigh">({a})[1];
  const Value stretched = v * as_row(g);
  return on_lower_triangle(matmul(stretched, adjoint(v)));
}

// ---- Singular values ----

// What a basis's gradient has outside its span, over the singular values.
Value outside(const Basis& basis, V inside, V values) {
  return quotient_or_zero(basis.g - matmul(basis.columns, inside), as_row(values));
}

// U and V turn together by the values' differences, and apart by their sums. Nothing is squared.
Value of_svd(const Site& at) {
  V values = result(at, 1);
  const int64_t count = values.shape.back();
  const Basis u(at.y, at.g, count);
  Basis v(adjoint(result(at, 2)), adjoint(at.gradients[2]), count);
  if (is_complex(v.g.dtype)) {
    const Value slopes = u.phase_slopes();
    v.hold_phases(slopes + v.phase_slopes());
  }
  const Value in_u = overlaps(u.columns, u.g), in_v = overlaps(v.columns, v.g);
  const Value together = quotient_or_zero(skew(in_u + in_v), gaps(values) * 2);
  const Value apart = quotient_or_zero(skew(in_u - in_v), (as_row(values) + as_column(values)) * 2);
  Value left = u.columns * as_row(at.gradients[1]);
  left = left + matmul(u.columns, together + apart);
  if (at.x().shape[at.x().rank() - 2] > count) left = left + outside(u, in_u, values);
  Value share = matmul(left, adjoint(v.columns));
  if (at.x().shape.back() == count) return share;
  return share + matmul(u.columns, adjoint(outside(v, in_v, values)));
}

Value of_svdvals(V g, V /*y*/, V a) {
  const Values parts = results_of<"svd">({a}, {{"full", false}});
  return matmul(parts[0] * as_row(g), parts[2]);
}

// Golub and Pereyra's formula, for the adjoint of `a`, whose pseudo-inverse is x. If `a` is not
// wide, no product is larger than it.
Value through_pseudo_inverse(V g, V x, V a) {
  const Value xh = adjoint(x);
  const Value direct = matmul(matmul(x, adjoint(g)), x);
  const Value rows = matmul(matmul(x, xh), g);
  const Value columns = matmul(matmul(g, xh), x);
  const Value beyond_range = rows - matmul(matmul(rows, a), x);
  return beyond_range + (columns - matmul(matmul(x, a), columns)) - direct;
}

// The `where` has chosen the pseudo-inverse over the adjoint.
template <bool kComplex>
Value of_pinv(const Site& at) {
  const Value g = from_reals(at.g, kComplex), x = from_reals(at.y, kComplex);
  const Value ah = from_reals(at.operand(2), kComplex);
  const bool is_wide = x.shape[x.rank() - 2] > x.shape.back();
  if (!is_wide) return to_reals(through_pseudo_inverse(g, x, adjoint(ah)));
  const Value gh = adjoint(g);
  return to_reals(adjoint(through_pseudo_inverse(gh, adjoint(x), ah)));
}

}  // namespace

void add_decomposition_rules(RuleTable& t) {
  using enum Kind;
  t.define("qr", {of_qr});
  t.define("eigh", {of_eigh});
  t.define("svd", {of_svd});
  t.define("qr_r", {of_qr_r});
  t.define("eigvalsh", {of_eigvalsh});
  t.define("svdvals", {of_svdvals});
  t.define_instead("where", "pinv", summing, {kFlat, kFlat, of_pinv<false>});
  t.define_instead("where", "complex_pinv", summing, {kFlat, kFlat, of_pinv<true>});
}

}  // namespace ndb::gradient
