// The scaling of cpu/linalg/scaling.h, with a matrix in each lane. An ordinary one is multiplied
// by 1 at most, so its bits do not depend on the other lanes.
#pragma once

#include "cpu/linalg/scaling.h"
#include "cpu/simd/lane_matrix.h"
#include "ops/math/exponent.h"

namespace ndb::cpu::NDB_ISA::in_lanes {

// A NaN counts as infinite.
template <class V>
NDB_LANE V largest_in(const Matrix<V>& a) {
  V largest{};
  for (int64_t at = 0, count = a.rows * a.columns; at < count; ++at)
    largest = at_least(largest, at_most(infinity<V>(), abs(a.data[at])));
  return largest;
}

template <class V>
NDB_LANE Mask<V> is_tiny(V size) {
  return size < splat<V>(linalg::kTiny<Element<V>>);
}

template <class V>
[[gnu::noinline]] void multiply_all(const Matrix<V>& a, V factor) {
  for (int64_t at = 0; at < a.rows * a.columns; ++at) a.data[at] *= factor;
}

// Lifts the matrices that are tiny, and lowers the huge ones that have `overflowed`. Gives the
// factors.
template <class V>
[[gnu::noinline]] V bring_into_range(const Matrix<V>& a, Mask<V> overflowed) {
  const V lift = splat<V>(linalg::kLift<Element<V>>), one = splat<V>(1);
  const V largest = largest_in(a);
  const Mask<V> is_huge = overflowed & is_tiny(one / largest) & (largest < infinity<V>());
  const V factor =
      select(is_tiny(largest) & (largest > V{}), lift, select(is_huge, one / lift, one));
  multiply_all(a, factor);
  return factor;
}

// The same for one triangle, in which nothing grows. False if no lane needs it.
template <class V>
NDB_LANE bool lift_triangle(const Matrix<V>& a, bool lower, V& factor) {
  if (!any<V>(is_tiny(abs(a(0, 0))))) [[likely]]
    return false;
  clear_below_diagonal(lower ? a.transposed() : a);
  factor = bring_into_range(a, Mask<V>{});
  return true;
}

// The normal powers of two that take a size to about 1, and back.
template <class V>
struct Scaling {
  NDB_LANE explicit Scaling(V size) {
    const V least = splat<V>(kSmallestNormal<V>);
    const V normal = at_most(at_least(size, least), 1 / least);
    back = bit_cast<V>(bits(normal) & bits(infinity<V>()));
    to_one = bit_cast<V>(2 * bits(splat<V>(1)) - bits(back));
  }
  V to_one, back;
};

}  // namespace ndb::cpu::NDB_ISA::in_lanes
