// Reads and evaluates the tables of coefficients.h in the precision of a lane type.
#pragma once

#include "ops/lanes.h"
#include "ops/math/coefficients.h"

namespace ndb::lanes {

template <class Table, class V>
constexpr int kTerms = kIsDouble<V> ? std::extent_v<decltype(Table::kDouble)>
                                    : std::extent_v<decltype(Table::kSingle)>;

template <class Table, int Index, class V>
NDB_LANE V term() {
  // Copied to a constant first, because device code cannot index a host array.
  if constexpr (kIsDouble<V>) {
    constexpr double kValue = Table::kDouble[Index];
    return splat<V>(kValue);
  } else {
    constexpr float kValue = Table::kSingle[Index];
    return splat<V>(kValue);
  }
}

// The polynomial whose coefficients are every Stride-th term of the table, from First on.
template <class Table, int First = 0, int Stride = 1, class V>
NDB_LANE V horner(V x) {
  if constexpr (First + Stride >= kTerms<Table, V>) {
    return term<Table, First, V>();
  } else {
    return fma(horner<Table, First + Stride, Stride>(x), x, term<Table, First, V>());
  }
}

// A long polynomial runs as two chains, to halve its latency. Its first term still comes last, so
// that only one rounding is of full size.
template <class Table, class V>
NDB_LANE V polynomial(V x) {
  if constexpr (kTerms<Table, V> <= 6) {
    return horner<Table>(x);
  } else {
    const V square = x * x;
    const V rest = fma(horner<Table, 2, 2>(square), x, horner<Table, 1, 2>(square));
    return fma(rest, x, term<Table, 0, V>());
  }
}

template <class Numerator, class Denominator, class V>
NDB_LANE V rational(V x) {
  return polynomial<Numerator>(x) / polynomial<Denominator>(x);
}

}  // namespace ndb::lanes
