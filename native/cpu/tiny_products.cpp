#include "cpu/tiny_products.h"

#include <utility>

#include "core/shape.h"
#include "core/thread_pool.h"

namespace ndb::cpu {
namespace {

// Fewer rows in all do not repay numbering the lanes.
constexpr int64_t kFewestRows = 64;
// With more terms, the shuffles cost more than the lanes that they fill.
constexpr int64_t kMostTerms = 16;

// How many pieces a `step` apart, each `span` long, a vector holds.
int64_t fitting(int64_t lanes, int64_t span, int64_t step) {
  if (span > lanes || step < 0) return 0;
  return step == 0 ? lanes : (lanes - span) / step + 1;
}

}  // namespace

bool multiply_tiny(SmallProducts products, int64_t count, DType dtype) {
  if (count * products.rows < kFewestRows || products.terms > kMostTerms) return false;
  // With one right matrix, each row is a matrix of the stack.
  if (products.right_step == 0 &&
      (count == 1 || products.left_step == products.rows * products.left.row_stride)) {
    count *= std::exchange(products.rows, 1);
    products.left_step = products.left.row_stride;
  }
  const FloatKernels& own = kernels().of(dtype);
  const int64_t columns = products.finish.columns;
  const int64_t row_stride = products.rows > 1 ? products.left.row_stride : 0;
  const int64_t column_stride = products.right.column_stride;
  if (fitting(own.lanes, 1, column_stride) < columns) return false;
  LaneMap map{
      .matrices = 1,
      .rows = std::min({products.rows, own.lanes / columns, fitting(own.lanes, 1, row_stride)})};
  if (map.rows == products.rows) {
    map.matrices =
        std::min({own.lanes / columns / map.rows,
                  fitting(own.lanes, (map.rows - 1) * row_stride + 1, products.left_step),
                  fitting(own.lanes, (columns - 1) * column_stride + 1, products.right_step)});
  }
  if (map.matrices * map.rows < 2) return false;

  const int64_t words = size_of(dtype) / 4;
  for (int64_t word = 0; word < map.matrices * map.rows * columns * words; ++word) {
    const auto [row, column] = std::div(word / words, columns);
    const auto [matrix, own_row] = std::div(row, map.rows);
    const auto word_at = [&](int64_t lane) {
      return static_cast<int32_t>(lane * words + word % words);
    };
    map.left[word] = word_at(matrix * products.left_step + own_row * row_stride);
    map.right[word] = word_at(matrix * products.right_step + column * column_stride);
  }
  const int64_t work = divide_up(products.rows, map.rows) * (products.terms + 2) * 4;
  parallel_ranges(divide_up(count, map.matrices), work, [&](int64_t begin, int64_t end) {
    own.tiny_products(products, map, begin * map.matrices, std::min(end * map.matrices, count));
  });
  return true;
}

}  // namespace ndb::cpu
