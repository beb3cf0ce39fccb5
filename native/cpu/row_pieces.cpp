#include "cpu/row_pieces.h"

#include "core/local_buffer.h"
#include "core/thread_pool.h"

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

// Each lane of a piece is a subtree of the pairwise order, and the lanes' totals follow each other
// as their terms did. So the same reduction of those has the same bits.
bool reduce_by_row_pieces(const ReduceKernels& own, const View& matrix, std::byte* to) {
  const int64_t size = size_of(matrix.dtype);
  const int64_t lanes = 64 / size;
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
      const int64_t first = piece * kDepth * width;
      const int64_t count = std::min(kDepth * width, matrix.count() - first);
      // In the last piece, the first lanes may have one more term.
      for (int64_t at = 0, stop = 0; at < std::min(width, count); at = stop) {
        const bool is_longer = at < count % width;
        stop = std::min(is_longer ? count % width : width, at + kWidestColumns);
        own.columns(matrix.at(first + at), count / width + (is_longer ? 1 : 0), width, stop - at,
                    totals.data() + (piece * width + at) * size);
      }
    }
  });
  const int64_t last = std::min(lanes, rows - (pieces - 1) * lanes * kDepth);
  own.columns(totals.data(), (pieces - 1) * lanes + last, columns, columns, to);
  return true;
}

}  // namespace ndb::cpu
