// The rules for orthogonal decompositions. Vectors with one value have no derivative within their
// subspace, so a function that depends on how they turn there is refused.
#include "transforms/gradient/decompositions.h"

#include "functions/decompositions.h"
#include "functions/solvers.h"
#include "transforms/gradient/rules.h"

namespace ndb::gradient {
namespace {

V result(const Site& at, int position) { return at.step.results[position]->value; }

// a^H b.
Value overlaps(V a, V b) { return matmul(adjoint(a), b); }
Value skew(V x) { return x - adjoint(x); }

// ---- Repeated values ----

Value size_of_each(V x) { return abs(stopped(x)); }
Value for_pairs(V x) { return as_row(x) + as_column(x); }

// The relative size below which a difference keeps too few digits to divide by.
double blur_of(V x) { return real_dtype(x.dtype) == DType::float32 ? 0x1p-19 : 0x1p-36; }

// False only if it is known that no two of these sorted values are close, nor any close to zero if
// that counts. It spares eager calls the checks, which would change nothing.
bool may_repeat(V given, bool zero_counts) {
  const Value values = stopped(given);
  if (values.count() == 0) return false;
  if (!is_on_host(values)) return true;
  const Value reach = max(abs(values), Dims{-1}, true) * (4 * blur_of(values));
  return !is_nowhere(abs(along(values, -1, 1) - along(values, -1, 0, -1)) <= reach) ||
         (zero_counts && !is_nowhere(values <= reach));
}

Value column_sizes(V x) { return max(size_of_each(x), Dims{-2}); }

// For each two values, whose own gradient is `g`. `slopes` are those as their vectors turn, and
// come from gradients of these `sizes`. Close values count as one if the slope between them is only
// rounding, which over their gap would outweigh `g`.
Value repeats_among(V given, V g, V slopes, V sizes) {
  const Value values = stopped(given), gaps = abs(as_row(values) - as_column(values));
  const double blur = blur_of(values);
  const Value both = for_pairs(sizes);
  const Value noise = both * (blur * std::sqrt(static_cast<double>(values.shape.back())));
  const Value is_close = (gaps < as_column(max(abs(values), Dims{-1}, true)) * (2 * blur)) &
                         (gaps * for_pairs(size_of_each(g)) < both * (blur / 4));
  const Value is_resolved = any(is_close & (size_of_each(slopes) > noise), Dims{-1});
  return (is_close & ~as_row(is_resolved) & ~as_column(is_resolved)) |
         (gaps <= for_pairs(abs(values) * (16 * epsilon_of(values.dtype))));
}

// The slopes over the gaps, which is zero where values repeat. There the slopes must be zero too.
Value over_gaps(V slopes, V gaps, V repeats, V sizes) {
  const Value turns = size_of_each(slopes) > sizes * std::sqrt(epsilon_of(slopes.dtype));
  return checked(quotient_or_zero(slopes, where(repeats, 0, gaps)),
                 ~any(repeats & turns, Dims{-2, -1}, true),
                 "the result depends on the choice of vectors for a repeated eigenvalue or "
                 "singular value, or for a singular value of zero, so it has no gradient here");
}

// How the vectors of different values turn into each other.
Value turns_of(V values, V g, V slopes, const std::optional<Value>& sizes) {
  const Value gaps = (as_row(values) - as_column(values)) * 2;
  if (!sizes) return quotient_or_zero(slopes, gaps);
  return over_gaps(slopes, gaps, repeats_among(values, g, slopes, *sizes), for_pairs(*sizes));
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

// ---- Hermitian matrices, whose gradients are Hermitian too ----

Value of_eigh(const Site& at) {
  Basis v(result(at, 1), at.gradients[1], at.y.shape.back());
  if (is_complex(v.g.dtype)) v.hold_phases(v.phase_slopes());
  std::optional<Value> sizes;
  if (may_repeat(at.y, false)) sizes = column_sizes(v.g);
  const Value turns = turns_of(at.y, at.g, skew(overlaps(v.columns, v.g)), sizes);
  const Value stretched = v.columns * as_row(at.g);
  return hermitian_part(matmul(stretched + matmul(v.columns, turns), adjoint(v.columns)));
}

Value of_eigvalsh(V g, V /*y*/, V a) {
  const Value v = results_of<"eigh">({a})[1];
  const Value stretched = v * as_row(g);
  return hermitian_part(matmul(stretched, adjoint(v)));
}

// ---- Singular values ----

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
  std::optional<Value> sizes;
  if (may_repeat(values, true)) sizes = column_sizes(u.g) + column_sizes(v.g);
  const auto over = [&](V slopes, V gaps) {
    if (!sizes) return quotient_or_zero(slopes, gaps);
    return over_gaps(slopes, gaps, equal(gaps, 0), as_column(max(*sizes, Dims{-1}, true)));
  };
  // What a basis's gradient has outside its span.
  const auto outside = [&](const Basis& basis, V inside) {
    return over(basis.g - matmul(basis.columns, inside), as_row(values));
  };
  const Value together = turns_of(values, at.gradients[1], skew(in_u + in_v), sizes);
  const Value apart = over(skew(in_u - in_v), for_pairs(values) * 2);
  Value left = u.columns * as_row(at.gradients[1]);
  left = left + matmul(u.columns, together + apart);
  if (at.x().shape[at.x().rank() - 2] > count) left = left + outside(u, in_u);
  Value share = matmul(left, adjoint(v.columns));
  if (at.x().shape.back() == count) return share;
  return share + matmul(u.columns, adjoint(outside(v, in_v)));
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

// ---- Values that are used with their vectors ----

// For each value, whether it repeats and a vector for it is used. A singular value of zero counts
// if its vectors are free to turn apart.
Value repeats_with_vectors(const Step& step, const Values& gradients, const Values& used) {
  const bool is_svd = step.is("svd");
  const Value values = stopped(step.results[is_svd ? 1 : 0]->value);
  const int64_t count = values.shape.back();
  const auto columns = [&](V x, int at) {
    return along(at == 2 ? adjoint(stopped(x)) : stopped(x), -1, 0, count);
  };
  const auto is_used = [&](int at) { return any(not_equal(columns(used[at], at), 0), Dims{-2}); };
  const auto inside = [&](int at) {
    return overlaps(columns(step.results[at]->value, at), columns(gradients[at], at));
  };
  const auto sizes = [&](int at) { return column_sizes(columns(gradients[at], at)); };
  const Value repeats =
      is_svd ? repeats_among(values, gradients[1], skew(inside(0) + inside(2)), sizes(0) + sizes(2))
             : repeats_among(values, gradients[0], skew(inside(1)), sizes(1));
  const Value has_vector = is_svd ? is_used(0) | is_used(2) : is_used(1);
  Value found =
      any(repeats & not_equal(depths_in(repeats), 0) & (as_row(has_vector) | as_column(has_vector)),
          Dims{-1});
  V a = step.operand(0);
  const bool is_wide = a.shape.back() > count, is_tall = a.shape[a.rank() - 2] > count;
  if (!is_svd || !(is_wide || is_tall || is_complex(a.dtype))) return found;
  return found | (equal(values, 0) & is_used(is_wide ? 2 : 0));
}

}  // namespace

void RepeatedValues::check(const Step& step, Values& gradients,
                           const std::function<Values()>& used) {
  const bool is_singular = step.is("svd") || step.is("svdvals");
  if (!is_singular && !step.is("eigh") && !step.is("eigvalsh")) return;
  Seen& seen = (is_singular ? singular_values_ : eigenvalues_)[step.operands[0]];
  const bool has_vectors = step.results.size() > 1;
  if (!has_vectors && !seen.repeats) {
    seen.has_used_values = true;
    return;
  }
  const int at = step.is("svd") ? 1 : 0;
  if (!may_repeat(step.results[at]->value, is_singular)) return;
  const Values masks = used();
  if (has_vectors) {
    const Value own = repeats_with_vectors(step, gradients, masks);
    seen.repeats = seen.repeats ? *seen.repeats | own : own;
  }
  const Value is_missed = *seen.repeats & (not_equal(masks[at], 0) | seen.has_used_values);
  gradients[at] = checked(
      gradients[at], ~any(is_missed, Dims{-1}, true),
      "an eigenvalue or singular value is repeated, or a singular value is zero, and both it and "
      "its vector are used, as in V f(w) V^T or a second derivative; the gradient cannot be found "
      "from the decomposition there. Use solve, pinv, cholesky or expm, or separate the values");
}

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
