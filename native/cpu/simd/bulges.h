// The reflectors of a step of Francis's iteration, applied to whole rows or columns.
#pragma once

#include "core/complex.h"
#include "cpu/linalg/small_kernels.h"
#include "cpu/simd/partial.h"

namespace ndb::cpu::NDB_ISA {

// One number, ready to multiply a vector of them. Complex ones lie in pairs of lanes.
template <class T>
class Multiplier {
  using V = Vector<RealOf<T>>;
  using AllLanes = std::make_integer_sequence<int, kLanes<RealOf<T>>>;

 public:
  NDB_LANE explicit Multiplier(T factor) {
    if constexpr (kIsComplex<T>) {
      real_ = lanes::splat<V>(factor.re);
      imaginary_ = signs(AllLanes{}) * factor.im;
    } else {
      real_ = lanes::splat<V>(factor);
    }
  }

  NDB_LANE V times_plus(V x, V sum) const {
    if constexpr (kIsComplex<T>) sum = lanes::fma(imaginary_, swapped(x, AllLanes{}), sum);
    return lanes::fma(real_, x, sum);
  }

 private:
  template <int... Lane>
  NDB_LANE static V signs(std::integer_sequence<int, Lane...> /*all*/) {
    return V{static_cast<RealOf<T>>(Lane % 2 * 2 - 1)...};
  }
  template <int... Lane>
  NDB_LANE static V swapped(V x, std::integer_sequence<int, Lane...> /*all*/) {
    return __builtin_shufflevector(x, x, (Lane ^ 1)...);
  }

  V real_, imaginary_{};
};

template <class T>
void chase(const Chase& given) {
  using R = RealOf<T>;
  constexpr int64_t kParts = kIsComplex<T> ? 2 : 1;
  const int64_t stride = given.stride * kParts, length = given.length * kParts;
  R* line = static_cast<R*>(given.lines);
  for (int64_t at = 0; at < given.count; ++at, line += stride) {
    const auto& [weights, updates] = static_cast<const Bulge<T>*>(given.bulges)[at];
    const Multiplier<T> w1(weights[0]), w2(weights[1]);
    const Multiplier<T> u0(-updates[0]), u1(-updates[1]), u2(-updates[2]);
    R *const first = line, *const second = line + stride, *const third = line + 2 * stride;
    for_each_vector<R>(length, [&](auto position) __attribute__((always_inline)) {
      const auto x0 = position.load(first), x1 = position.load(second), x2 = position.load(third);
      const auto sum = w2.times_plus(x2, w1.times_plus(x1, x0));
      position.store(first, u0.times_plus(sum, x0));
      position.store(second, u1.times_plus(sum, x1));
      position.store(third, u2.times_plus(sum, x2));
    });
  }
}

}  // namespace ndb::cpu::NDB_ISA
