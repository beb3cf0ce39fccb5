// Jacobi's methods for eigh and the SVD, with a matrix in each lane.
//
// A lane that has converged is rotated by zero while others go on. That can change only the signs
// of its zeros, so nothing here reads those, and the results have +0.
#pragma once

#include <limits>

#include "cpu/simd/lane_householder.h"

namespace ndb::cpu::NDB_ISA::in_lanes {

// Convergence is quadratic, and takes about 8.
constexpr int kMostSweeps = 40;

// The symmetric 2 by 2 matrix of two columns.
template <class V>
struct Plane {
  V first, second, coupling;
};

// What makes the plane of columns p and q diagonal.
template <class V>
struct Rotation {
  int64_t p, q;
  V cosine, sine;
  Plane<V> after;

  // To `count` pairs, which lie `x_step` and `y_step` apart.
  NDB_LANE void apply(V* x, int64_t x_step, V* y, int64_t y_step, int64_t count) const {
    const V c = cosine, s = sine;
    for (; count > 0; --count, x += x_step, y += y_step) {
      const V first = *x, second = *y;
      *x = fma(-s, second, c * first);
      *y = fma(s, first, c * second);
    }
  }
  NDB_LANE void apply(const Matrix<V>& a) const {
    apply(&a(0, p), a.row_stride, &a(0, q), a.row_stride, a.rows);
  }
};

// Rotates pairs of columns until each coupling is within `ulps` of its diagonal's geometric mean.
// The pairs meet as in a round-robin tournament, so that a round's rotations are found together.
template <class V>
NDB_LANE void sweep(int64_t n, Element<V> ulps, const auto& plane_of, const auto& rotate) {
  const Element<V> tolerance = ulps * std::numeric_limits<Element<V>>::epsilon();
  const V one = splat<V>(1), least = splat<V>(kSmallestNormal<V>);
  // With an even number of columns, the last stays put and meets the one that would sit out.
  const int64_t rounds = (n - 1) | 1;
  for (int64_t turn = 0, round = 0, quiet = 0; quiet < rounds && turn < kMostSweeps * rounds;
       ++turn) {
    Rotation<V> rotations[kLongestSmallSide / 2];
    int count = 0;
    for (int64_t apart = n % 2; 2 * apart < rounds; ++apart) {
      const int64_t x = round + apart - (round + apart < rounds ? 0 : rounds);
      const int64_t y = apart == 0 ? n - 1 : round - apart + (round < apart ? rounds : 0);
      const int64_t p = std::min(x, y), q = std::max(x, y);
      const auto [first, second, coupling] = plane_of(p, q);
      const V square = coupling * coupling;
      const Mask<V> coupled =
          square > fma(abs(first * second), splat<V>(tolerance * tolerance), least);
      if (!any<V>(coupled)) continue;
      const V gap = (second - first) * Element<V>{0.5};
      const V root = sqrt(fma(gap, gap, square));
      const V tangent = select(coupled, coupling / (gap + select(gap < V{}, -root, root)), V{});
      const V cosine = one / sqrt(fma(tangent, tangent, one));
      rotations[count++] = {p,
                            q,
                            cosine,
                            tangent * cosine,
                            {fma(-tangent, coupling, first), fma(tangent, coupling, second),
                             select(coupled, V{}, coupling)}};
    }
    for (int at = 0; at < count; ++at) rotate(rotations[at]);
    quiet = count == 0 ? quiet + 1 : 0;
    round = round + 1 == rounds ? 0 : round + 1;
  }
}

// Scales each matrix to about 1, or to zero if it is not finite.
template <class V>
struct Normalized {
  [[gnu::noinline]] explicit Normalized(const Matrix<V>& given_a) {
    const Matrix<V> a = given_a;
    const int64_t count = a.rows * a.columns;
    const V largest = largest_in(a);
    const Scaling<V> scaling(largest);
    const Mask<V> finite = largest < infinity<V>();
    for (int64_t at = 0; at < count; ++at)
      a.data[at] = select(finite, a.data[at] * scaling.to_one, V{});
    back = scaling.back;
    refused = !finite;
  }
  V back;
  Mask<V> refused;
};

// A stable sort into ascending order, which takes the columns of two matrices along.
template <class V>
[[gnu::noinline]] void sort_columns(V* keys, int64_t n, const Matrix<V>& given_a,
                                    const Matrix<V>& given_b) {
  const Matrix<V> a = given_a, b = given_b;
  for (int64_t pass = 0; pass < n; ++pass) {
    for (int64_t j = pass % 2; j + 1 < n; j += 2) {
      const V first = keys[j], second = keys[j + 1];
      swap_where(first > second, keys[j], keys[j + 1]);
      for (int64_t i = 0; i < a.rows; ++i) swap_where(first > second, a(i, j), a(i, j + 1));
      for (int64_t i = 0; i < b.rows; ++i) swap_where(first > second, b(i, j), b(i, j + 1));
    }
  }
}

// Negates a column where `sign` is negative, and makes its zeros +0.
template <class V>
NDB_LANE void flip_column(const Matrix<V>& a, int64_t column, V sign) {
  for (int64_t i = 0; i < a.rows; ++i) a(i, column) = flip_sign(a(i, column), sign) + V{};
}

// Makes the first largest component positive in the first columns of `a`. Those of `b` follow.
template <class V>
[[gnu::noinline]] void fix_signs(int64_t count, const Matrix<V>& given_a,
                                 const Matrix<V>& given_b) {
  const Matrix<V> a = given_a, b = given_b;
  for (int64_t j = 0; j < count; ++j) {
    V leader = a(0, j);
    for (int64_t i = 1; i < a.rows; ++i)
      leader = select(abs(a(i, j)) > abs(leader), a(i, j), leader);
    flip_column(a, j, leader);
    flip_column(b, j, leader);
  }
}

// Of the lower triangle of `a`, which it destroys. `vectors` may have no rows. Gives the lanes that
// are not finite.
template <class V>
[[gnu::noinline]] Mask<V> diagonalize(const Matrix<V>& given_a, V* values,
                                      const Matrix<V>& given_vectors) {
  const Matrix<V> a = given_a, vectors = given_vectors;
  const int64_t n = a.rows;
  clear_below_diagonal(a.transposed());
  const Normalized<V> normalized(a);
  set_to_identity(vectors);
  sweep<V>(
      n, 0.5,
      [&](int64_t p, int64_t q) {
        return Plane<V>{a.data[p * n + p], a.data[q * n + q], a.data[q * n + p]};
      },
      [&](const Rotation<V>& rotation) __attribute__((always_inline)) {
        const int64_t p = rotation.p, q = rotation.q;
        V *const row_p = a.data + p * n, *const row_q = a.data + q * n;
        rotation.apply(row_p, 1, row_q, 1, p);
        rotation.apply(row_p + n + p, n, row_q + p + 1, 1, q - p - 1);
        if (q + 1 < n) rotation.apply(row_q + n + p, n, row_q + n + q, n, n - q - 1);
        row_p[p] = rotation.after.first;
        row_q[q] = rotation.after.second;
        row_q[p] = rotation.after.coupling;
        rotation.apply(vectors);
      });
  for (int64_t k = 0; k < n; ++k) values[k] = a(k, k) * normalized.back + V{};
  const Matrix<V> none = a.block(0, 0, 0, n);
  sort_columns(values, n, vectors, none);
  if (vectors.rows > 0) fix_signs(n, vectors, none);
  return normalized.refused;
}

// The SVD of a tall matrix, which it destroys. The other two are both empty, or neither is. Gives
// the lanes that are not finite.
template <class V>
[[gnu::noinline]] Mask<V> orthogonalize(const Matrix<V>& given_a, const Matrix<V>& given_left,
                                        V* values, const Matrix<V>& given_right) {
  const Matrix<V> a = given_a, left = given_left, right = given_right;
  const int64_t n = a.columns;
  const Normalized<V> normalized(a);
  set_to_identity(right);
  // Rounding alone leaves a product of two columns at about one ulp.
  sweep<V>(
      n, 2,
      [&](int64_t p, int64_t q) __attribute__((always_inline)) {
        Plane<V> sums{};
        for (int64_t i = 0; i < a.rows; ++i) {
          const V x = a(i, p), y = a(i, q);
          sums = {fma(x, x, sums.first), fma(y, y, sums.second), fma(x, y, sums.coupling)};
        }
        return sums;
      },
      [&](const Rotation<V>& rotation) __attribute__((always_inline)) {
        rotation.apply(a);
        rotation.apply(right);
      });
  // Negated, so that the largest comes first.
  for (int64_t j = 0; j < n; ++j) {
    const Scaling<V> scaling(largest_size(a, 0, j));
    values[j] = -sqrt(sum_of_squares(a, 0, j, scaling.to_one)) * scaling.back;
  }
  const bool with_vectors = right.rows > 0;
  sort_columns(values, n, with_vectors ? a : right, right);
  for (int64_t j = 0; j < n; ++j) values[j] *= -normalized.back;
  if (with_vectors) {
    // R is diagonal to within rounding, and Q is orthogonal even where a column is only noise.
    for (int64_t j = 0; j < n; ++j) flip_column(a, j, V{});
    factor_qr(a, left);
    for (int64_t j = 0; j < n; ++j) flip_column(left, j, a(j, j));
  }
  return normalized.refused;
}

}  // namespace ndb::cpu::NDB_ISA::in_lanes
