// Values for a reduction to combine, which are computed from one array or two as they are read.
#pragma once

#include "cpu/simd/integer_lanes.h"
#include "cpu/simd/partial.h"

namespace ndb::cpu::NDB_ISA {

// What the second operand has an element for.
enum class Per : uint8_t { nothing, term, line, column };

struct ElementTerm {
  NDB_LANE static auto apply(auto a, auto /*unused*/) { return a; }
};

template <class Mask, class V>
NDB_LANE V first_lanes(Mask wanted, V value, V rest) {
  return wanted ? value : rest;
}
template <class Mask, class V>
NDB_LANE lanes::Pair<V> first_lanes(Mask wanted, lanes::Pair<V> value, lanes::Pair<V> rest) {
  return {first_lanes(wanted, value.first, rest.first),
          first_lanes(wanted, value.second, rest.second)};
}

// `Term::apply` takes a vector of each operand, and may give several as pairs.
// This moves as a pointer to the first does.
template <class Term, class T, Per kPer>
struct Terms {
  static constexpr Per kOtherPer = kPer;

  const T* x;
  const T* other = nullptr;
  bool is_shared = false;  // every line has the same `other`
  bool is_cached = false;  // so that prefetching would only cost time

  NDB_LANE Terms operator+(int64_t count) const {
    return {x + count, kPer == Per::term ? other + count : other, is_shared, is_cached};
  }

  NDB_LANE Terms line(int64_t number, int64_t stride) const {
    const int64_t step = is_shared || kPer == Per::nothing ? 0 : kPer == Per::term ? stride : 1;
    return {x + number * stride, other + number * step, is_shared, is_cached};
  }

  NDB_LANE static auto apply(Vector<T> a, Vector<T> b) { return Term::apply(a, b); }

  NDB_LANE auto read(auto position) const {
    if constexpr (kPer == Per::nothing) {
      return apply(position.load(x), Vector<T>{});
    } else {
      return apply(position.load(x),
                   kPer == Per::line ? lanes::splat<Vector<T>>(*other) : position.load(other));
    }
  }

  template <class V>
  NDB_LANE V read_first(int64_t count, V rest) const {
    if constexpr (std::is_same_v<Term, ElementTerm>) return load_first(x, count, rest);
    using Number = lanes::Bits<T>;
    return first_lanes(lane_numbers<Number, kLanes<T>>() < static_cast<Number>(count),
                       read(LastVector<T>{0, count}), rest);
  }

  NDB_LANE void prefetch() const {
    __builtin_prefetch(x);
    if constexpr (kPer == Per::term) __builtin_prefetch(other);
  }
};

template <class From>
concept Computed = requires { From::kOtherPer; };

struct ProductTerm {
  NDB_LANE static auto apply(auto a, auto b) { return a * b; }
};

struct SquareTerm {
  NDB_LANE static auto apply(auto a, auto /*unused*/) { return a * a; }
};

struct DeviationTerm {
  NDB_LANE static auto apply(auto x, auto centre) { return (x - centre) * (x - centre); }
};

template <class T>
using Elements = Terms<ElementTerm, T, Per::nothing>;
template <class T>
using Products = Terms<ProductTerm, T, Per::term>;
template <class T>
using Squares = Terms<SquareTerm, T, Per::nothing>;

}  // namespace ndb::cpu::NDB_ISA
