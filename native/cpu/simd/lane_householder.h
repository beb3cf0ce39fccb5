// Householder's QR, with a matrix in each lane.
#pragma once

#include "cpu/simd/lane_scaling.h"

namespace ndb::cpu::NDB_ISA::in_lanes {

// Of one column, from a row on. It passes over NaN.
template <class V>
NDB_LANE V largest_size(const Matrix<V>& a, int64_t row, int64_t column) {
  V largest{};
  for (int64_t i = row; i < a.rows; ++i) largest = at_least(largest, abs(a(i, column)));
  return largest;
}

template <class V>
NDB_LANE V sum_of_squares(const Matrix<V>& a, int64_t row, int64_t column, V scale) {
  V sum{};
  for (int64_t i = row; i < a.rows; ++i) sum = fma(a(i, column) * scale, a(i, column) * scale, sum);
  return sum;
}

// Applies I - tau v v^T to the columns of `c` from `first` on. Column k of `a` holds v below the
// diagonal.
template <class V>
NDB_LANE void reflect(const Matrix<V>& a, int64_t k, V tau, const Matrix<V>& c, int64_t first) {
  for (int64_t j = first; j < c.columns; ++j) {
    V sum = c(k, j);
    for (int64_t i = k + 1; i < a.rows; ++i) sum = fma(a(i, k), c(i, j), sum);
    sum *= tau;
    c(k, j) -= sum;
    for (int64_t i = k + 1; i < a.rows; ++i) c(i, j) = fma(-sum, a(i, k), c(i, j));
  }
}

// Leaves R in `a`, and as many columns of Q as `q` has.
template <class V>
[[gnu::noinline]] void factor_qr(const Matrix<V>& given_a, const Matrix<V>& given_q) {
  const Matrix<V> a = given_a, q = given_q;
  const int64_t steps = std::min(a.rows - 1, a.columns);
  V taus[kLongestSmallSide];
  for (int64_t k = 0; k < steps; ++k) {
    const V below = largest_size(a, k + 1, k);
    const Scaling<V> scaling(at_least(below, abs(a(k, k))));
    const V head = a(k, k) * scaling.to_one, squares = sum_of_squares(a, k + 1, k, scaling.to_one);
    const V beta = -copysign(sqrt(fma(head, head, squares)), head);
    // As in LAPACK, a column with only zeros below the diagonal is left alone.
    const Mask<V> done = below + squares == V{};
    const V reciprocal = select(done, V{}, 1 / (head - beta));
    taus[k] = select(done, V{}, (beta - head) / beta);
    a(k, k) = select(done, a(k, k), beta * scaling.back);
    for (int64_t i = k + 1; i < a.rows; ++i) a(i, k) = a(i, k) * scaling.to_one * reciprocal;
    reflect(a, k, taus[k], a, k + 1);
  }
  if (q.columns > 0) {
    set_to_identity(q);
    for (int64_t k = steps - 1; k >= 0; --k) reflect(a, k, taus[k], q, k);
  }
  clear_below_diagonal(a);
}

}  // namespace ndb::cpu::NDB_ISA::in_lanes
