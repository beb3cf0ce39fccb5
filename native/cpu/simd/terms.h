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

// `Term::apply` takes a vector of each operand. This moves as a pointer to the first does.
template <class Term, class T, Per kPer>
struct Terms {
  static constexpr Per kOtherPer = kPer;

  const T* x;
  const T* other = nullptr;
  bool is_shared = false;  // every line has the same `other`

  NDB_LANE Terms operator+(int64_t count) const {
    return {x + count, kPer == Per::term ? other + count : other, is_shared};
  }

  NDB_LANE Terms line(int64_t number, int64_t stride) const {
    const int64_t step = is_shared || kPer == Per::nothing ? 0 : kPer == Per::term ? stride : 1;
    return {x + number * stride, other + number * step, is_shared};
  }

  NDB_LANE static Vector<T> apply(Vector<T> a, Vector<T> b) { return Term::apply(a, b); }

  NDB_LANE Vector<T> read(auto position) const {
    if constexpr (kPer == Per::nothing) {
      return apply(position.load(x), Vector<T>{});
    } else {
      return apply(position.load(x),
                   kPer == Per::line ? lanes::splat<Vector<T>>(*other) : position.load(other));
    }
  }

  NDB_LANE Vector<T> read_first(int64_t count, Vector<T> rest) const {
    if constexpr (std::is_same_v<Term, ElementTerm>) return load_first(x, count, rest);
    using Number = lanes::Bits<T>;
    return lane_numbers<Number, kLanes<T>>() < static_cast<Number>(count)
               ? read(LastVector<T>{0, count})
               : rest;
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

template <class T>
using Elements = Terms<ElementTerm, T, Per::nothing>;
template <class T>
using Products = Terms<ProductTerm, T, Per::term>;
template <class T>
using Squares = Terms<SquareTerm, T, Per::nothing>;

}  // namespace ndb::cpu::NDB_ISA
