// The one matrix product, which matmul and convolution both describe their work to.
//
// The left matrix is never packed. A row is an offset, and its terms are segments from there, so a
// convolution's windows are read where they lie. The right matrix is packed in panels of one
// tile's width.
#pragma once

#include "cpu/destination.h"
#include "cpu/panels.h"

namespace ndb::cpu {

struct Product {
  DType dtype;
  int64_t terms;
  int64_t columns;

  const std::byte* left;
  Dims row_shape;  // a row's number, taken as an index into this shape, gives its offset
  Dims row_strides;
  std::span<const Segment> segments;

  Grid right;  // terms by columns; of a packed matrix, only `data` counts
  bool packed = false;

  // Several products of one size: a stack of matrices, or a convolution's groups.
  Dims batch_shape = {};
  Dims left_batch_strides = {};
  Dims right_batch_strides = {};  // unused if packed: the matrices then follow each other
  bool side_by_side = false;      // their results fill columns of the destination, not rows
};

void multiply(const Product& product, const Destination& destination);

// A product with a vector that has no more results stays on one thread.
constexpr int64_t kFewResults = 64;

// The vector is contiguous, and the matrix, of terms by results, has a stride of 1.
void multiply_vector(const VectorKernels& own, const View& vector, Grid matrix, int64_t results,
                     const Destination& destination);

}  // namespace ndb::cpu
