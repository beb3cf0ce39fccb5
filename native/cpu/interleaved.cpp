#include "cpu/interleaved.h"

#include "core/host_memory.h"
#include "core/thread_pool.h"
#include "cpu/product.h"

namespace ndb::cpu {
namespace {

// Fewer vectors than this do not repay packing the matrix that they meet.
constexpr int64_t kFewestPackedRows = 4;

// Of the vectors that meet each panel in turn. Lower repeats more set-up; higher leaves the cache.
constexpr int64_t kChunkBytes = int64_t{64} << 10;

// In elements. A larger matrix is read faster by whole rows than an element at a time.
constexpr int64_t kSmallMatrix = 36;

// Both operands have the stack's axes. The terms of each row on the left are consecutive.
struct Stack {
  Dims shape;
  View left;
  View right;
  const Destination& destination;

  int64_t rows() const { return left.shape[shape.size()]; }
  int64_t terms() const { return left.shape.back(); }
  int64_t columns() const { return right.shape.back(); }
  const FloatKernels& own() const { return kernels().of(left.dtype); }

  Grid vectors(int64_t matrix, int64_t row) const {
    const int64_t stride = left.strides[shape.size()];
    return {left.at(offset_at(matrix, shape, left.strides) + row * stride), stride, 1};
  }
  Grid matrix(int64_t number) const {
    return {right.at(offset_at(number, shape, right.strides)), right.strides[shape.size()],
            right.strides.back()};
  }
};

// `packed` has the stack's axes, and then one for a matrix's panels.
void multiply_packed(const Stack& stack, const View& packed) {
  const Panels panels(stack.left.dtype, stack.columns());
  const int64_t row_bytes = std::max<int64_t>(stack.terms(), 32) * panels.element_size;
  const int64_t chunk_rows = round_up(divide_up(kChunkBytes, row_bytes), kTileRows);
  const int64_t chunks = divide_up(stack.rows(), chunk_rows);
  const int64_t work = std::min(chunk_rows, stack.rows()) * (stack.terms() + 16) *
                       panels.stride_of(0) / panels.lanes / 2;
  const auto run = [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t panel = task % panels.count();
      const int64_t row = task / panels.count() % chunks * chunk_rows;
      const int64_t matrix = task / panels.count() / chunks;
      const int64_t corner =
          offset_at(matrix, stack.shape, packed.strides) + panel * panels.width * stack.terms();
      stack.own().interleaved.by_panel(
          {.left = stack.vectors(matrix, row),
           .right = {packed.at(corner), panels.stride_of(panel), 1},
           .left_step = 0,
           .right_step = 0,
           .rows = std::min(chunk_rows, stack.rows() - row),
           .terms = stack.terms(),
           .finish = stack.destination.finish_at(matrix * stack.rows() + row, panel * panels.width,
                                                 panels.columns_in(panel))});
    }
  };
  parallel_ranges(stack.shape.product() * chunks * panels.count(), work, run);
}

// A vector each, evenly spaced.
bool multiply_small(const Stack& stack) {
  if (stack.rows() > 1 || stack.terms() * stack.columns() > kSmallMatrix) return false;
  const int64_t count = stack.shape.product();
  const auto left =
      reshaped_strides(stack.shape, stack.left.strides.first(stack.shape.size()), {count});
  const auto right =
      reshaped_strides(stack.shape, stack.right.strides.first(stack.shape.size()), {count});
  if (!left || !right) return false;
  const SmallProducts products{.left = stack.vectors(0, 0),
                               .right = stack.matrix(0),
                               .left_step = left->back(),
                               .right_step = right->back(),
                               .rows = 1,
                               .terms = stack.terms(),
                               .finish = stack.destination.finish_at(0, 0, stack.columns())};
  parallel_ranges(count, 4 * stack.terms() * stack.columns(), [&](int64_t begin, int64_t end) {
    stack.own().interleaved.by_small_matrices(products, begin, end);
  });
  return true;
}

// With the kernels for one vector. Each matrix has a stride of 1.
void multiply_each(const Stack& stack) {
  const VectorKernels& own = stack.own().matrix_by_vector;
  const int64_t columns = stack.columns();
  const auto run = [&](int64_t begin, int64_t end) {
    std::byte* scratch = thread_scratch(kVectorScratchBytes);
    for (int64_t row = begin; row < end; ++row) {
      const Grid matrix = stack.matrix(row / stack.rows());
      const bool by_terms = matrix.column_stride == 1;
      for (int64_t column = 0; column < columns; column += kWidestVectorProduct) {
        (by_terms ? own.by_terms : own.by_results)(
            stack.vectors(row / stack.rows(), row % stack.rows()).data, stack.terms(),
            {matrix.data + column * matrix.column_stride * size_of(stack.left.dtype),
             by_terms ? matrix.row_stride : matrix.column_stride},
            scratch,
            stack.destination.finish_at(row, column,
                                        std::min(kWidestVectorProduct, columns - column)));
      }
    }
  };
  parallel_ranges(stack.shape.product() * stack.rows(), (stack.terms() + 64) * columns, run);
}

}  // namespace

void multiply_interleaved(const Call& call) {
  const View& out = call.output;
  const View& right = call.inputs[1];
  const int64_t terms = call.inputs[0].shape.back();
  const int64_t columns = out.shape.back();
  Destination destination(out, columns);
  destination.add(call.epilogue, out);

  // With one right matrix, the whole stack is so many more rows.
  const bool is_shared = right.rank() == 2;
  const Dims shape = out.shape.first(is_shared ? 0 : out.rank() - 2);
  const int64_t rows = out.count() / shape.product() / columns;
  const Held given = is_shared ? reshaped(call.inputs[0], {rows, terms}) : Held(call.inputs[0]);
  const Held left = given.strides.back() == 1 ? given : row_major(given);
  Stack stack{shape, left.broadcast(shape + Dims{rows, terms}),
              right.broadcast(shape + Dims{terms, columns}), destination};

  if (call.packed != nullptr) return multiply_packed(stack, *call.packed);
  if (rows >= kFewestPackedRows) {
    const Dims own_shape = right.shape.first(right.rank() - 2);
    const Array packed = pack_panels(reshaped(right, {own_shape.product(), terms, columns}));
    const Dims length{packed.count() / own_shape.product()};
    return multiply_packed(stack, reshaped(packed, own_shape + length).broadcast(shape + length));
  }
  if (multiply_small(stack)) return;
  const bool is_readable = right.strides.from(right.rank() - 2).contains(1);
  const Held matrices = is_readable ? Held(right) : Held(copy_of(right, right.dtype));
  stack.right = matrices.broadcast(stack.right.shape);
  multiply_each(stack);
}

}  // namespace ndb::cpu
