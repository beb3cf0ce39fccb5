// The kernels that hold one small real matrix in each lane of a vector, and one that applies small
// reflectors to long lines.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ndb::cpu {

constexpr int64_t kLongestSmallSide = 8;

// Evenly spaced matrices. Strides count elements.
struct SmallStack {
  const std::byte* data;
  int64_t rows, columns;
  int64_t matrix_stride, row_stride, column_stride;
};

// A row-major result, with `elements` for each matrix.
struct SmallResult {
  std::byte* data;
  int64_t elements;
};

// As a Call. A result that the op lacks has no elements.
struct SmallCall {
  std::array<SmallStack, 2> inputs;
  std::array<SmallResult, 3> results;
  bool lower, unit;
};

// Does the matrices from `begin` to `end`. It gives the first that it refuses, or else `end`.
using SmallKernel = int64_t (*)(const SmallCall&, int64_t begin, int64_t end);

// Three lines become x - updates * (x[0] + weights[0] x[1] + weights[1] x[2]).
template <class T>
struct Bulge {
  T weights[2];
  T updates[3];
};

// Bulge i is applied to the lines from i to i + 2, for each i in turn. All have one dtype.
struct Chase {
  const void* bulges;
  int64_t count;
  void* lines;
  int64_t length, stride;
};

struct SmallMatrixKernels {
  SmallKernel cholesky, inv, det, slogdet, lu, solve, solve_triangular;
  SmallKernel qr, qr_r, eigh, eigvalsh, svd, svdvals;
  std::array<void (*)(const Chase&), 2> chase;  // real, and then complex
};

}  // namespace ndb::cpu
