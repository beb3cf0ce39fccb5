// The kernels of a product that skips the zeros of its left matrix.
#pragma once

#include "cpu/kernels.h"

namespace ndb::cpu {

// One bit each in a mask. So many rows of weights also stay in L1.
constexpr int64_t kMostMaskedTerms = 64;
// Fewer sums than the first wait on each other's latency.
constexpr int kFewestSparseVectors = 4;
constexpr int kSparseVectors = 8;
constexpr int kMostSparseVectors = kSparseVectors + kFewestSparseVectors - 1;

// Some consecutive terms of many rows.
struct MaskedRows {
  const std::byte* left;
  const int64_t* row_offsets;
  int64_t rows;
  uint64_t* masks;  // of each row's terms that are not zero
};

struct SparseTile : MaskedRows {
  const std::byte* right;  // the first of its packed panels
  int64_t terms;           // in a panel
  int64_t first_term;
  const std::byte* prefetch;  // in the first panel of the tile that comes next
  std::byte* running;         // the sums between the tiles of one block of terms
  bool resumes;               // from those
  const Finish* finish;       // null unless it ends the block
};

struct SparseKernels {
  void (*find_masks)(const MaskedRows&, int64_t terms);
  std::array<void (*)(const SparseTile&), kMostSparseVectors - kFewestSparseVectors + 1> by_vectors;
};

}  // namespace ndb::cpu
