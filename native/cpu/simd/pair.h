// Two vectors that act as one lane type. A long formula is a chain of dependent instructions, which
// leaves the processor mostly waiting; on a pair it becomes interleaved chains, with equal bits.
#pragma once

#include <type_traits>

#include "ops/lanes.h"

namespace ndb::lanes {

template <class V>
struct Pair {
  V first;
  V second;
};

template <class V>
NDB_LANE Pair<V> pair_of(V first, V second) {
  return {first, second};
}

// Half by half, which keeps both in registers.
template <class To, class V>
NDB_LANE To bit_cast(Pair<V> x) {
  using Half = decltype(To::first);
  return {bit_cast<Half>(x.first), bit_cast<Half>(x.second)};
}

template <class T>
concept Number = std::is_arithmetic_v<T>;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator
#define NDB_PAIR_UNARY(op)                   \
  template <class V>                         \
  NDB_LANE auto operator op(Pair<V> x) {     \
    return pair_of(op x.first, op x.second); \
  }
#define NDB_PAIR_BINARY(op)                                   \
  template <class V>                                          \
  NDB_LANE auto operator op(Pair<V> a, Pair<V> b) {           \
    return pair_of(a.first op b.first, a.second op b.second); \
  }                                                           \
  template <class V, Number T>                                \
  NDB_LANE auto operator op(Pair<V> a, T b) {                 \
    const auto lane = static_cast<Lane<V>>(b);                \
    return pair_of(a.first op lane, a.second op lane);        \
  }                                                           \
  template <class V, Number T>                                \
  NDB_LANE auto operator op(T a, Pair<V> b) {                 \
    const auto lane = static_cast<Lane<V>>(a);                \
    return pair_of(lane op b.first, lane op b.second);        \
  }
// NOLINTEND(bugprone-macro-parentheses)

// The type of one lane, for integer vectors too.
template <class V>
struct LaneOf {
  using Type = std::remove_cvref_t<decltype(V{}[0])>;
};
template <class V>
struct LaneOf<Pair<V>> : LaneOf<V> {};
template <class V>
using Lane = typename LaneOf<V>::Type;

NDB_PAIR_UNARY(-)
NDB_PAIR_UNARY(~)
NDB_PAIR_UNARY(!)
NDB_PAIR_BINARY(+)
NDB_PAIR_BINARY(-)
NDB_PAIR_BINARY(*)
NDB_PAIR_BINARY(/)
NDB_PAIR_BINARY(&)
NDB_PAIR_BINARY(|)
NDB_PAIR_BINARY(^)
NDB_PAIR_BINARY(<<)
NDB_PAIR_BINARY(>>)
NDB_PAIR_BINARY(==)
NDB_PAIR_BINARY(!=)
NDB_PAIR_BINARY(<)
NDB_PAIR_BINARY(<=)
NDB_PAIR_BINARY(>)
NDB_PAIR_BINARY(>=)
#undef NDB_PAIR_UNARY
#undef NDB_PAIR_BINARY

template <class Half>
struct Traits<Pair<Half>> {
  using V = Pair<Half>;
  using Each = Traits<Half>;
  using Element = typename Each::Element;
  using Bits = Pair<typename Each::Bits>;
  using UnsignedBits = Pair<typename Each::UnsignedBits>;

  NDB_LANE static V select(Mask<V> mask, V a, V b) {
    return {Each::select(mask.first, a.first, b.first),
            Each::select(mask.second, a.second, b.second)};
  }
  NDB_LANE static V fused(V a, V b, V c) {
    return {Each::fused(a.first, b.first, c.first), Each::fused(a.second, b.second, c.second)};
  }
  NDB_LANE static V sqrt(V x) { return {Each::sqrt(x.first), Each::sqrt(x.second)}; }
  NDB_LANE static V floor(V x) { return {Each::floor(x.first), Each::floor(x.second)}; }
  NDB_LANE static V round(V x) { return {Each::round(x.first), Each::round(x.second)}; }
  NDB_LANE static V at_most(V x, V limit) {
    return {Each::at_most(x.first, limit.first), Each::at_most(x.second, limit.second)};
  }
  NDB_LANE static V at_least(V x, V limit) {
    return {Each::at_least(x.first, limit.first), Each::at_least(x.second, limit.second)};
  }
  NDB_LANE static bool any(Mask<V> mask) { return Each::any(mask.first | mask.second); }
  NDB_LANE static bool all_below(V x, V limit) {
    return Each::all_below(x.first, limit.first) && Each::all_below(x.second, limit.second);
  }

  template <class F, class... Rest>
  NDB_LANE static V each_lane(V x, Rest... rest) {
    return {Each::template each_lane<F>(x.first, rest.first...),
            Each::template each_lane<F>(x.second, rest.second...)};
  }

  NDB_LANE static auto widen(V x) { return pair_of(Each::widen(x.first), Each::widen(x.second)); }
  template <class Wide>
  NDB_LANE static V narrow(Wide x) {
    return {Each::narrow(x.first), Each::narrow(x.second)};
  }
};

}  // namespace ndb::lanes
