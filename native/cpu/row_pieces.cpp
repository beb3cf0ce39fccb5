#include "cpu/row_pieces.h"

#include "core/local_buffer.h"
#include "core/thread_pool.h"
#include "cpu/nest_kernels.h"

namespace ndb::cpu {
namespace {

constexpr int64_t kFewestBytes = 128 << 10;
// One thread reduces the pieces' totals, so a wider or larger matrix is better shared by columns.
constexpr int64_t kMostRowBytes = 2048;
constexpr int64_t kMostBytesEach = 2 << 20;
// The terms of each lane in a piece: a power of two, and no more than there are lanes.
constexpr int64_t kDepth = 8;
constexpr int64_t kFewestPiecesEach = 2;

}  // namespace

void reduce_columns(const ReduceKernels& own, int64_t size, const std::byte* from, int64_t rows,
                    int64_t stride, int64_t width, std::byte* to) {
  for (int64_t done = 0; rows > 0 && done < width; done += kWidestColumns) {
    own.columns(from + done * size, rows, stride, std::min(kWidestColumns, width - done),
                to + done * size);
  }
}

void fold_piece(const ReduceKernels& own, int64_t size, const std::byte* from, int64_t rows,
                int64_t columns, std::byte* to) {
  const int64_t lanes = kGroupBytes / size;
  const int64_t width = lanes * columns;
  // In a matrix's last piece, the first lanes may have a row more than the others.
  const int64_t longer = rows % lanes * columns;
  reduce_columns(own, size, from, rows / lanes + 1, width, longer, to);
  reduce_columns(own, size, from + longer * size, rows / lanes, width, width - longer,
                 to + longer * size);
}

// Each lane of a piece is a subtree of the pairwise order, and the lanes' totals follow each other
// as their terms did. So the same reduction of those has the same bits.
bool reduce_by_row_pieces(const ReduceKernels& own, const View& matrix, std::byte* to) {
  const int64_t size = size_of(matrix.dtype);
  const int64_t lanes = kGroupBytes / size;
  const int64_t rows = matrix.shape[0];
  const int64_t columns = matrix.shape[1];
  const int64_t pieces = divide_up(rows, lanes * kDepth);
  const int64_t threads = thread_count();
  if (threads == 1 || pieces < kFewestPiecesEach * threads || columns * size > kMostRowBytes ||
      matrix.type().bytes() < kFewestBytes || matrix.type().bytes() > threads * kMostBytesEach)
    return false;

  const int64_t width = lanes * columns;
  LocalBuffer totals(pieces * width * size);
  parallel_ranges(pieces, kDepth * width, [&](int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t first = piece * kDepth * lanes;
      fold_piece(own, size, matrix.at(first * columns), std::min(kDepth * lanes, rows - first),
                 columns, totals.data() + piece * width * size);
    }
  });
  const int64_t last = std::min(lanes, rows - (pieces - 1) * lanes * kDepth);
  own.columns(totals.data(), (pieces - 1) * lanes + last, columns, columns, to);
  return true;
}

}  // namespace ndb::cpu
