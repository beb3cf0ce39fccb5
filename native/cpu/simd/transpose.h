// Transposes vectors in registers: a square of them, or a few that hold short rows.
#pragma once

#include "cpu/simd/vector.h"

namespace ndb::cpu::NDB_ISA {

// Swaps the off-diagonal blocks of each pair of rows `Size` apart, for every size down to one.
template <int Size, class V, int... Lane>
NDB_LANE void swap_blocks(V* rows, std::integer_sequence<int, Lane...> lanes) {
  constexpr int kCount = sizeof...(Lane);
#pragma GCC unroll 16
  for (int row = 0; row < kCount; ++row) {
    if ((row & Size) != 0) continue;
    const V a = rows[row];
    const V b = rows[row + Size];
    rows[row] =
        __builtin_shufflevector(a, b, ((Lane & Size) != 0 ? kCount + Lane - Size : Lane)...);
    rows[row + Size] =
        __builtin_shufflevector(a, b, ((Lane & Size) != 0 ? kCount + Lane : Lane + Size)...);
  }
  if constexpr (Size > 1) swap_blocks<Size / 2>(rows, lanes);
}

template <class T>
NDB_LANE void transpose(Vector<T>* rows) {
  swap_blocks<kLanes<T> / 2>(rows, std::make_integer_sequence<int, kLanes<T>>{});
}

// One column of a matrix whose rows, of `Columns` elements, fill `Count` vectors.
template <int Columns, int Column, int Count = Columns, class V, int... Lane>
NDB_LANE V column_of(const V* rows, std::integer_sequence<int, Lane...> lanes) {
  constexpr int kCount = sizeof...(Lane);
  constexpr int kLast = (Count - 1) * kCount;
  if constexpr (Count == 2) {
    return __builtin_shufflevector(rows[0], rows[1], ((Lane * Columns + Column) % (2 * kCount))...);
  } else {
    return __builtin_shufflevector(
        column_of<Columns, Column, Count - 1>(rows, lanes), rows[Count - 1],
        (Lane * Columns + Column < kLast ? Lane : kCount + (Lane * Columns + Column) % kCount)...);
  }
}

}  // namespace ndb::cpu::NDB_ISA
