// The kernels that elimination needs besides the product's tiles.
#pragma once

#include "cpu/kernels.h"

namespace ndb::cpu {

// What becomes of each two neighbours in a row. They are swapped first.
struct PairChange {
  bool negates_first;
  bool negates_second;
  bool swaps = false;
};

// A leaf is the few columns that are eliminated one at a time, and has this much of each row.
constexpr int64_t kLeafBytes = 64;

// Each column is consecutive, and is followed by zeros up to a multiple of kLeafBytes.
struct Leaf {
  Rows columns;
  int64_t height;
  int64_t width;
};

// A lower triangle, and right sides that become its solutions. Any stride may be negative. Unless
// there is only one side, their rows have room for whole vectors.
struct Substitution {
  Grid triangle;
  Rows sides;
  int64_t order;
  int64_t columns;
  bool unit;  // the diagonal counts as ones
};

struct EliminationKernels {
  // Fills the rest of each row's last vector with zeros. `to` may be `from`.
  void (*pack)(Rows from, Rows to, int64_t rows, int64_t columns, PairChange);
  // Swaps row i with row pivots[i], from `first` to `end`. The rows have room for whole vectors.
  void (*swap_rows)(Rows, int64_t columns, const int64_t* pivots, int64_t first, int64_t end);
  void (*lu)(const Leaf&, int64_t* pivots);
  // False unless each pivot is positive.
  bool (*cholesky)(const Leaf&);
  void (*substitute)(const Substitution&);
};

}  // namespace ndb::cpu
