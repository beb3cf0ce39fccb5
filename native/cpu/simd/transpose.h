// Transposes vectors in registers: a square of them, or a few that hold short rows.
#pragma once

#include "cpu/simd/vector.h"

namespace ndb::cpu::NDB_ISA {

// Within each `Span` lanes: the even or the odd pieces of `Piece` lanes, from `a` and then from
// `b`.
template <int Piece, int Span, int Odd, class V, int... Lane>
NDB_LANE V unzip(V a, V b, std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int kHalf = Span / 2;
  return __builtin_shufflevector(a, b,
                                 (Lane % Span / kHalf * sizeof...(Lane) + Lane / Span * Span +
                                  (Lane % kHalf / Piece * 2 + Odd) * Piece + Lane % Piece)...);
}

// Transposes the squares of pieces in each span of the rows that lie `Piece` apart.
template <int Piece, int Span, class T>
NDB_LANE void transpose_pieces(Vector<T>* rows) {
  constexpr int kCount = Span / Piece;
  constexpr std::make_integer_sequence<int, kLanes<T>> kAll;
#pragma GCC unroll 2
  for (int round = 1; round < kCount; round *= 2) {
    Vector<T> before[kCount];
#pragma GCC unroll 4
    for (int row = 0; row < kCount; ++row) before[row] = rows[row * Piece];
#pragma GCC unroll 2
    for (int row = 0; row < kCount; row += 2) {
      rows[row / 2 * Piece] = unzip<Piece, Span, 0>(before[row], before[row + 1], kAll);
      rows[(row + kCount) / 2 * Piece] = unzip<Piece, Span, 1>(before[row], before[row + 1], kAll);
    }
  }
}

// First within 16 bytes and then across them, since those shuffles need no table of lanes.
template <class T>
NDB_LANE void transpose(Vector<T>* rows) {
  constexpr int kNarrow = 16 / sizeof(T);
#pragma GCC unroll 4
  for (int row = 0; row < kLanes<T>; row += kNarrow) transpose_pieces<1, kNarrow, T>(rows + row);
  if constexpr (kNarrow < kLanes<T>) {
#pragma GCC unroll 4
    for (int row = 0; row < kNarrow; ++row) transpose_pieces<kNarrow, kLanes<T>, T>(rows + row);
  }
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
