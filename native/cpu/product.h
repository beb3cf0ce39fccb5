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
  int64_t term_step = 1;  // within a segment; not zero

  // Several products of one size: a stack of matrices, or a convolution's groups.
  Dims batch_shape = {};
  Dims left_batch_strides = {};
  Dims right_batch_strides = {};  // unused if packed: the matrices then follow each other
  bool side_by_side = false;      // their results fill columns of the destination, not rows
  // If set, it gives each row's offset, and the strides only tell how most of them lie.
  const int64_t* listed_rows = nullptr;

  void find_row_offsets(int64_t first, int64_t count, int64_t* offsets) const;
};

// The segments, cut where a block of terms ends. A block whose terms are all skipped is left out.
struct Blocks {
  struct Start {
    int64_t segment;
    int64_t term;
  };

  SmallVector<Segment, 32> segments;
  SmallVector<Start, 16> starts;  // of each block, and then their end

  explicit Blocks(const Product& product) {
    int64_t term = 0;
    for (Segment rest : product.segments) {
      for (term += rest.skipped; rest.length > 0;) {
        if (starts.empty() || starts.back().term / kBlockTerms != term / kBlockTerms) {
          starts.push_back({std::ssize(segments), term});
          rest.skipped = 0;
        }
        const int64_t length = std::min(rest.length, kBlockTerms - term % kBlockTerms);
        segments.push_back({rest.offset, length, rest.skipped});
        rest = {rest.offset + length * product.term_step, rest.length - length};
        term += length;
      }
    }
    starts.push_back({std::ssize(segments), term});
  }

  int64_t count() const { return std::ssize(starts) - 1; }
};

void multiply(const Product& product, const Destination& destination);

// A product with a vector that has no more results stays on one thread.
constexpr int64_t kFewResults = 64;

// The vector is contiguous, and the matrix, of terms by results, has a stride of 1.
void multiply_vector(const VectorKernels& own, const View& vector, Grid matrix, int64_t results,
                     const Destination& destination);

}  // namespace ndb::cpu
