#include "core/host_memory.h"
#include "core/thread_pool.h"
#include "core/traversal.h"
#include "cpu/dot.h"
#include "cpu/drivers.h"
#include "cpu/interleaved.h"
#include "cpu/long_product.h"
#include "cpu/prepared.h"
#include "cpu/tiny_products.h"

namespace ndb::cpu {
namespace {

// The most multiply-adds of vectors in a matrix that skips packing and tiles. Lower pays for their
// set-up; higher misses their speed.
constexpr int64_t kSmallProduct = 512;

// A stack of matrices, broadcast to the output's stack.
View stacked(const View& matrices, const View& output) {
  Dims shape = output.shape.first(output.rank() - 2);
  shape.push_back(matrices.shape[matrices.rank() - 2]);
  shape.push_back(matrices.shape.back());
  return matrices.broadcast(shape);
}

void multiply_integers(const View& left, const View& right, const View& out) {
  const int stack = out.rank() - 2;
  const int64_t rows = out.shape[stack];
  const int64_t terms = left.shape.back();
  const int64_t columns = out.shape.back();
  const Dims shape = out.shape.first(stack);
  const IntegerRowKernel kernel = kernels().integer_rows[index_of(out.dtype)];
  parallel_ranges(out.count() / columns, terms * columns / 4 + 8, [&](int64_t begin, int64_t end) {
    for (auto [matrix, row] = std::div(begin, rows); begin < end; ++matrix, row = 0) {
      const int64_t count = std::min(rows - row, end - begin);
      kernel({left.at(offset_at(matrix, shape, left.strides) + row * left.strides[stack]),
              left.strides[stack], left.strides.back()},
             right.at(offset_at(matrix, shape, right.strides)), count, terms, columns,
             out.at(begin * columns));
      begin += count;
    }
  });
}

// The distance between a stack's matrices, if it is always the same. One matrix stands for all.
std::optional<int64_t> step_through(const View& matrices, int64_t stack) {
  int64_t count = 1;
  int64_t step = 0;
  for (int axis = matrices.rank() - 3; axis >= 0; --axis) {
    if (matrices.shape[axis] == 1) continue;
    if (count == 1) step = matrices.strides[axis];
    if (matrices.strides[axis] != step * count) return std::nullopt;
    count *= matrices.shape[axis];
  }
  return count == 1 || count == stack ? std::optional(step) : std::nullopt;
}

bool is_bare(const Call& call) {
  return call.epilogue.addends.empty() && call.epilogue.activation.kind == Activation::Kind::none;
}

// Matrices of floats, one or a stack. Their `finish` lacks the epilogue.
struct SmallStack {
  SmallProducts products;
  int64_t count;
  int64_t work;  // of each

  // With one right matrix, the whole stack is so many more rows, which tiles take faster.
  bool is_small() const {
    return work <= kSmallProduct && (products.right_step != 0 || count <= kSmallProduct / work);
  }

  void run(const FloatKernels& own) const {
    parallel_ranges(count, 4 * work,
                    [&](int64_t begin, int64_t end) { own.small_products(products, begin, end); });
  }
};

// Whatever their size, if they are evenly spaced and can be read where they lie.
std::optional<SmallStack> as_stack(const Call& call) {
  const View& left = call.inputs[0];
  const View& right = call.inputs[1];
  const View& out = call.output;
  const FloatKernels& own = kernels().of(out.dtype);
  const int64_t rows = length_from_end(left, 2);
  const int64_t terms = left.shape.back();
  const int64_t columns = right.shape.back();
  if (terms > kBlockTerms || columns > kSmallProduct) return std::nullopt;
  const int64_t padded_columns = (columns + own.lanes - 1) & -own.lanes;
  Grid matrix{right.data, stride_from_end(right, 2), columns > 1 ? right.strides.back() : 1};
  if (call.packed != nullptr) {
    if (columns > own.lanes * own.tile_vectors) return std::nullopt;
    matrix = {call.packed->data, padded_columns, 1};
  }
  // A strided row is gathered an element at a time.
  const int64_t vectors =
      matrix.column_stride == 1 ? padded_columns / own.lanes : divide_up(columns, 2);
  int64_t stack = 1;
  for (int axis = 0; axis < out.rank() - std::min(left.rank(), 2); ++axis) stack *= out.shape[axis];
  const std::optional<int64_t> left_step = step_through(left, stack);
  const std::optional<int64_t> right_step = step_through(right, stack);
  if (!left_step || !right_step) return std::nullopt;
  return SmallStack{
      {.left = {left.data, stride_from_end(left, 2), left.strides.back()},
       .right = matrix,
       .left_step = *left_step,
       .right_step = *right_step,
       .rows = rows,
       .terms = terms,
       .finish = {.out = {out.data, columns}, .columns = columns}},
      stack,
      round_up(std::min(rows, kSmallProduct + 1), rows > 4 ? 8 : 4) * terms * vectors};
}

bool multiply_small(const Call& call) {
  std::optional<SmallStack> stack = as_stack(call);
  if (!stack) return false;
  if (is_bare(call) && multiply_tiny(stack->products, stack->count, call.output.dtype)) return true;
  if (!stack->is_small()) return false;
  const int64_t columns = call.inputs[1].shape.back();
  Destination destination(call.output, columns);
  destination.add(call.epilogue, call.output);
  stack->products.finish = destination.finish_at(0, 0, columns);
  stack->run(kernels().of(call.output.dtype));
  return true;
}

Product describe(const View& left, const View& right, const View& out, const Segment& row) {
  const int stack = out.rank() - 2;
  Product product{.dtype = out.dtype,
                  .terms = left.shape.back(),
                  .columns = out.shape.back(),
                  .left = left.data,
                  .row_shape = left.shape.first(stack + 1),
                  .row_strides = left.strides.first(stack + 1),
                  .segments = {&row, 1},
                  .right = {right.data, right.strides[stack], right.strides[stack + 1]},
                  .term_step = left.shape.back() > 1 ? left.strides.back() : 1};
  // With one right matrix, the whole stack is so many more rows.
  bool shared = true;
  for (int axis = 0; axis < stack; ++axis) shared = shared && right.strides[axis] == 0;
  if (!shared) {
    product.batch_shape = out.shape.first(stack);
    product.left_batch_strides = left.strides.first(stack);
    product.right_batch_strides = right.strides.first(stack);
    product.row_shape = product.row_shape.from(stack);
    product.row_strides = product.row_strides.from(stack);
  }
  return product;
}

View transposed(View matrices) {
  std::swap(matrices.shape[matrices.rank() - 2], matrices.shape.back());
  std::swap(matrices.strides[matrices.rank() - 2], matrices.strides.back());
  return matrices;
}

// With a new axis of length 1, last or one before the last.
View with_unit_axis(View view, int axes_after) {
  view.shape.push_back(1);
  view.strides.push_back(1);
  return axes_after == 0 ? view : transposed(view);
}

// Tiles read a matrix along its rows, or along its columns if those spread over the cache.
Held readable(const View& left) {
  if (left.strides.back() == 1 || left.shape.back() == 1) return Held(left);
  if (stride_from_end(left, 2) != 1) return row_major(left);
  const int64_t size = size_of(left.dtype);
  if (spreads_in_cache(left.strides.back() * size)) return Held(left);
  const View columns = transposed(left);
  const int64_t lines = divide_up(columns.shape.back() * size, kAlignment) | 1;
  const Array room =
      new_array({left.dtype, columns.shape.with(left.rank() - 1, lines * kAlignment / size)});
  const View copy = room.narrowed(left.rank() - 1, 0, columns.shape.back());
  copy_elements(columns, copy);
  return Held(room.viewed(transposed(copy)));
}

// All three have the axes of matrices.
void multiply_matrices(const Call& call, const View& left, const View& right, const View& out,
                       const Destination& destination) {
  const Held rows = readable(left);
  const Segment whole_row{0, left.shape.back()};
  Product product = describe(stacked(rows, out), stacked(right, out), out, whole_row);
  if (call.packed != nullptr) {
    product.right.data = call.packed->data;
    product.packed = true;
  }
  const int64_t count = product.row_shape.product();
  // A dozen rows or two would spend more time packing a large matrix than reading it in place.
  const bool is_flat = count > kTileRows && count <= int64_t{4} * kTileRows &&
                       product.right.column_stride == 1 && product.terms > kBlockTerms;
  const bool is_long =
      !product.packed && product.batch_shape.empty() && count > 1 &&
      (is_flat || product.terms >= 4 * std::max({count, product.columns, kBlockTerms}));
  is_long ? multiply_long(product, destination) : multiply(product, destination);
}

// With fewer terms, a result costs less to compute than to copy. With fewer rows or less work, the
// parts are too small to share among threads.
bool repays_mirroring(const View& x) {
  const int64_t rows = x.shape[0];
  const int64_t terms = x.shape[1];
  return terms >= 256 && rows > 160 && terms >= (int64_t{1} << 26) / rows / rows;
}

// `x @ x.T`. Results on either side of the diagonal sum the same products in the same order, so
// one is a copy of the other.
void multiply_symmetric(const Call& call, const View& x, const View& out) {
  const int64_t count = x.shape[0];
  if (!repays_mirroring(x))
    return multiply_matrices(call, x, transposed(x), out, {out, out.strides[0]});
  const int64_t first = round_up(count / 2, 64);
  const int64_t rest = count - first;
  const View upper = out.narrowed(0, 0, first);
  const View lower = out.narrowed(0, first, rest);
  const View corner = lower.narrowed(1, 0, first);
  multiply_symmetric(call, x.narrowed(0, 0, first), upper.narrowed(1, 0, first));
  multiply_matrices(call, x.narrowed(0, first, rest), transposed(x.narrowed(0, 0, first)), corner,
                    {corner, out.strides[0]});
  copy_elements(transposed(corner), upper.narrowed(1, first, rest));
  multiply_symmetric(call, x.narrowed(0, first, rest), lower.narrowed(1, first, rest));
}

void multiply_by_vector(const Call& call) {
  const Held vector = row_major(call.inputs[1]);
  const int64_t results = call.output.count();
  Destination destination(call.output, results);
  destination.add(call.epilogue, call.output);
  const auto multiply = [&](const View& matrix) {
    multiply_vector(kernels().of(vector.dtype).matrix_by_vector, vector,
                    {matrix.data, matrix.strides[1], matrix.strides[0]}, results, destination);
  };
  const View& given = call.inputs[0];
  if (given.rank() == 2 && given.strides[1] == 1) return multiply(given);
  const Held stack = reshaped(given, {results, vector.count()});
  multiply(stack.strides.contains(1) ? stack : Held(copy_of(stack, stack.dtype)));
}

// A product's `Finish` without its addresses, if every addend can be read where it lies.
std::optional<Finish> unplaced_finish(const Call& call, int64_t columns) {
  Finish finish{
      .activation = call.epilogue.activation, .out = {nullptr, columns}, .columns = columns};
  for (const View& addend : call.epilogue.addends) {
    const int64_t count = consecutive_count(addend);
    const bool is_row = count == columns && length_from_end(addend, 1) == columns;
    if (!is_row && count != call.output.count()) return std::nullopt;
    finish.addends[finish.addend_count++] = {nullptr, is_row ? 0 : columns};
  }
  return finish;
}

// From `offset` bytes into each row.
void place(Finish& finish, std::byte* const* starts, int64_t offset = 0) {
  for (int at = 0; at < finish.addend_count; ++at)
    finish.addends[at].data = starts[2 + at] + offset;
  finish.out.data = starts[2 + finish.addend_count] + offset;
}

std::unique_ptr<PreparedKernel> prepare_by_vector(const Call& call) {
  const View& matrix = call.inputs[0];
  const std::optional<Finish> finish = unplaced_finish(call, call.output.count());
  if (!finish || finish->columns > kFewResults || matrix.rank() != 2 || matrix.strides[1] != 1 ||
      consecutive_count(call.inputs[1]) == 0)
    return nullptr;
  return prepared(
      [unplaced = *finish, terms = matrix.shape[1], stride = matrix.strides[0],
       kernel = kernels().of(matrix.dtype).matrix_by_vector.by_results](std::byte* const* starts) {
        Finish placed = unplaced;
        place(placed, starts);
        kernel(starts[1], terms, {starts[0], stride}, nullptr, placed);
      });
}

// Alternates for each thread and matrix. Weights a little too large for a cache would otherwise
// push each panel out just before its next use.
bool goes_backwards(const std::byte* matrix) {
  constinit thread_local uint64_t turns = 0;
  const uint64_t own = uint64_t{1} << (reinterpret_cast<uintptr_t>(matrix) / kAlignment % 61);
  return ((turns ^= own) & own) != 0;
}

// A recurrent layer's step: one tile's rows, and one block of terms.
std::unique_ptr<PreparedKernel> prepare_few_rows(const Call& call, const Finish& finish) {
  const View& left = call.inputs[0];
  const int64_t terms = left.shape.back();
  const int64_t rows = left.count() / terms;
  if (call.packed == nullptr || left.rank() > 2 || left.strides.back() != 1 || rows > kTileRows ||
      terms > kBlockTerms)
    return nullptr;
  std::array<int64_t, kTileRows> row_offsets{};
  for (int row = 0; row < rows; ++row) row_offsets[row] = row * stride_from_end(left, 2);
  return prepared([=, panels = Panels(left.dtype, finish.columns),
                   &sizes = kernels().of(left.dtype).product[rows - 1]](std::byte* const* starts) {
    const auto run = [&](int64_t begin, int64_t end) {
      const Segment whole_row{0, terms};
      Tile tile{starts[0], row_offsets.data(), &whole_row, 1, {}, nullptr, 0, finish};
      const bool backwards = goes_backwards(starts[1]);
      for (int64_t turn = begin; turn < end; ++turn) {
        const int64_t panel = backwards ? begin + end - 1 - turn : turn;
        const int64_t offset = panel * panels.width * panels.element_size;
        tile.right = {starts[1] + offset * terms, panels.stride_of(panel)};
        tile.prefetch = tile.right.data;
        tile.finish.columns = panels.columns_in(panel);
        place(tile.finish, starts, offset);
        sizes[tile.right.stride / panels.lanes - 1](tile, 0, 1);
      }
    };
    parallel_ranges(panels.count(), terms * panels.width / 4, run);
  });
}

}  // namespace

std::unique_ptr<PreparedKernel> prepare_matmul(const Call& call) {
  if (!is_float(call.output.dtype) || call.inputs[0].count() == 0 ||
      call.attributes.flag("interleaved"))
    return nullptr;
  if (call.output.rank() == 0) return prepare_dot(call);
  if (call.inputs[1].rank() == 1) return prepare_by_vector(call);
  const std::optional<Finish> finish = unplaced_finish(call, call.inputs[1].shape.back());
  if (!finish) return nullptr;
  std::optional<SmallStack> stack = as_stack(call);
  if (!stack || !stack->is_small()) return prepare_few_rows(call, *finish);
  if (stack->count >= kSmallProduct) return nullptr;  // it may be tiny, and gains nothing
  stack->products.finish = *finish;
  return prepared(
      [unplaced = *stack, &own = kernels().of(call.output.dtype)](std::byte* const* starts) {
        SmallStack placed = unplaced;
        placed.products.left.data = starts[0];
        placed.products.right.data = starts[1];
        place(placed.products.finish, starts);
        placed.count == 1 ? own.small_products(placed.products, 0, 1) : placed.run(own);
      });
}

void matmul(const Call& call) {
  if (call.inputs[0].shape.back() == 0) return clear(call.output);
  if (call.output.rank() == 0) return dot(call.inputs[0], call.inputs[1], call.output);
  if (is_float(call.output.dtype)) {
    if (call.inputs[1].rank() == 1) return multiply_by_vector(call);
    if (call.attributes.flag("interleaved")) return multiply_interleaved(call);
    if (multiply_small(call)) return;
  }
  View left = call.inputs[0];
  View right = call.inputs[1];
  View out = call.output;
  if (right.rank() == 1) {
    right = with_unit_axis(right, 0);
    out = with_unit_axis(out, 0);
  }
  if (left.rank() == 1) {
    left = with_unit_axis(left, 1);
    out = with_unit_axis(out, 1);
  }
  if (!is_float(out.dtype)) {
    const Held matrices = row_major(right);
    return multiply_integers(stacked(left, out), stacked(matrices, out), out);
  }
  if (out.rank() == 2 && left.data == right.data && repays_mirroring(left) &&
      left.shape == transposed(right).shape && left.strides == transposed(right).strides &&
      call.packed == nullptr && is_bare(call))
    return multiply_symmetric(call, left, out);
  // One column would fill one lane. The transposed product has the same sums, and fills them all.
  if (out.shape.back() == 1) {
    left = transposed(std::exchange(right, transposed(left)));
    out = transposed(out);
  }
  // So would a few, and then the left matrix is best read along its memory.
  if (out.rank() == 2 && left.strides[0] == 1 && out.shape[1] <= kTileRows &&
      out.shape[0] >= 8 * out.shape[1] && call.packed == nullptr && is_bare(call)) {
    const Array flipped = new_array(transposed(out).type());
    multiply_matrices(call, transposed(right), transposed(left), flipped, {flipped, out.shape[0]});
    return copy_elements(flipped, transposed(out));
  }
  Destination destination(out, out.shape.back());
  destination.add(call.epilogue, call.output);
  multiply_matrices(call, left, right, out, destination);
}

Array pack_matmul(const View& right) {
  return pack_panels(right.broadcast({1, right.shape[0], right.shape[1]}));
}

}  // namespace ndb::cpu
