// The last steps of a product's result, done while it is still in a register.
#pragma once

#include "cpu/kernels.h"
#include "cpu/simd/partial.h"

namespace ndb::cpu::NDB_ISA {

// Three quarters of the registers hold sums; the rest hold one row of the right matrix.
constexpr int kTileVectors = kVectorRegisters * 3 / 4 / kTileRows;
constexpr int kCacheLine = 64;

template <class T>
NDB_LANE T* row_of(Rows rows, int64_t row) {
  return reinterpret_cast<T*>(rows.data) + row * rows.stride;
}

// A plain prefetch leaves a copy in another core's cache, which the store must then wait to remove.
NDB_LANE void prefetch_to_write(const void* line) {
#ifdef __x86_64__
  asm volatile("prefetchw %a0" : : "p"(line));  // older processors ignore it
#else
  __builtin_prefetch(line, 1);
#endif
}

// Has `for_each` call its argument on each of some vectors. The bounds that an Activation may have
// give the bits of `maximum` and `clip` in fewer steps than those formulas take.
template <class V, class ForEach>
NDB_LANE void activate(const Activation& activation, const ForEach& for_each) {
  if (activation.kind == Activation::Kind::none) return;
  if (activation.kind == Activation::Kind::relu)
    return for_each([](V& x) { x = lanes::select(x <= 0, V{}, x); });
  // With a line that is never -0, the processor's own maximum is right for a bound of zero.
  const V shift = lanes::splat<V>(activation.low == 0 ? activation.shift + 0.0 : activation.shift);
  const V low = lanes::splat<V>(activation.low);
  const V high = lanes::splat<V>(activation.high);
  const auto clipped = [&](V x) { return lanes::at_most(lanes::at_least(x + shift, low), high); };
  if (activation.kind == Activation::Kind::gate) {
    // Volatile, or the compiler would share the ramps below, and spill them all.
    const double factor = static_cast<const volatile double&>(activation.scale);
    const V scale = lanes::splat<V>(factor);
    return for_each([&](V& x) { x = x * clipped(x * scale); });
  }
  if (activation.scale != 1) for_each([&](V& x) { x = x * lanes::splat<V>(activation.scale); });
  for_each([&](V& x) { x = clipped(x); });
}

// One vector of one row.
template <class T, class Position>
NDB_LANE void finish_vector(const Finish& finish, int64_t row, Position at, Vector<T> value) {
  for (int addend = 0; addend < finish.addend_count; ++addend) {
    value += at.load(row_of<T>(finish.addends[addend], row));
  }
  activate<Vector<T>>(finish.activation, [&](const auto& apply) { apply(value); });
  at.store(row_of<T>(finish.out, row), value);
}

}  // namespace ndb::cpu::NDB_ISA
