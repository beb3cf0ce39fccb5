#include "core/thread_pool.h"
#include "cpu/drivers.h"
#include "cpu/product.h"

namespace ndb::cpu {
namespace {

// A stack of matrices, broadcast to the output's stack.
View stacked(const View& matrices, const View& output) {
  Dims shape = output.shape.first(output.rank() - 2);
  shape.push_back(matrices.shape[matrices.rank() - 2]);
  shape.push_back(matrices.shape.back());
  return matrices.broadcast(shape);
}

template <class T>
void multiply_integers(const View& left, const View& right, const View& out) {
  const int rank = out.rank();
  const int64_t terms = left.shape.back();
  const int64_t columns = out.shape.back();
  const Dims row_shape = out.shape.first(rank - 1);
  Dims right_strides = right.strides.first(rank - 1);
  right_strides.back() = 0;
  clear(out);
  parallel_ranges(row_shape.product(), terms * columns, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const T* factors = left.as<T>() + offset_at(row, row_shape, left.strides);
      const T* matrix = right.as<T>() + offset_at(row, row_shape, right_strides);
      T* sums = out.as<T>() + row * columns;
      for (int64_t term = 0; term < terms; ++term) {
        const T factor = factors[term * left.strides.back()];
        for (int64_t column = 0; column < columns; ++column) {
          sums[column] = static_cast<T>(sums[column] + factor * matrix[term * columns + column]);
        }
      }
    }
  });
}

Product describe(const View& left, const View& right, const View& out) {
  const int stack = out.rank() - 2;
  Product product{.dtype = out.dtype,
                  .terms = left.shape.back(),
                  .columns = out.shape.back(),
                  .left = left.data,
                  .row_shape = left.shape.first(stack + 1),
                  .row_strides = left.strides.first(stack + 1),
                  .segments = {{0, left.shape.back()}},
                  .right = {right.data, right.strides[stack], right.strides[stack + 1]}};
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

void add_up(const View& terms, const View& total) {
  static const Op& sum = op_named("sum");
  Attributes attributes;
  attributes.set("axes", {0});
  reduce({sum, attributes, {&terms, 1}, total}, Reducer::sum);
}

// The bits of `sum(left * right)`, which also goes by pieces of this length. A piece's products
// are added while they are in cache.
void dot(const View& left, const View& right, const View& out) {
  static const Op& multiply = op_named("multiply");
  const DType wide = is_float(out.dtype) ? out.dtype : DType::int64;
  const Link link{&multiply, out.dtype, {0, 1}};
  const int64_t terms = left.count();
  const Array sums = new_array({wide, {divide_up(terms, kLongestColumns)}});
  parallel_ranges(sums.count(), kLongestColumns, [&](int64_t begin, int64_t end) {
    const Array room = new_array({out.dtype, {std::min(terms, kLongestColumns)}});
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t first = piece * kLongestColumns;
      const View products = room.narrowed(0, 0, std::min(kLongestColumns, terms - first));
      const std::array factors{left.narrowed(0, first, products.count()),
                               right.narrowed(0, first, products.count())};
      run_chain({{&link, 1}, factors, products});
      add_up(products, sums.narrowed(0, piece, 1));
    }
  });
  const Array total = new_array({wide, {}});
  add_up(sums, total);
  copy_elements(total, out);
}

void multiply_by_vector(const Call& call) {
  const Held vector = row_major(call.inputs[1]);
  const int64_t results = call.output.count();
  const Held stack = reshaped(call.inputs[0], {results, vector.count()});
  const Held matrix = stack.strides.contains(1) ? stack : Held(copy_of(stack, stack.dtype));
  Destination destination(call.output, results);
  destination.add(call.epilogue, call.output, axes_in_order(call.output.rank()));
  multiply_vector(kernels().of(vector.dtype).matrix_by_vector, vector,
                  {matrix.data, matrix.strides[1], matrix.strides[0]}, results, destination);
}

}  // namespace

void matmul(const Call& call) {
  View left = call.inputs[0];
  View right = call.inputs[1];
  View out = call.output;
  if (left.shape.back() == 0) return clear(out);
  if (out.rank() == 0) return dot(left, right, out);
  if (right.rank() == 1) {
    if (is_float(out.dtype)) return multiply_by_vector(call);
    right = with_unit_axis(right, 0);
    out = with_unit_axis(out, 0);
  }
  if (left.rank() == 1) {
    left = with_unit_axis(left, 1);
    out = with_unit_axis(out, 1);
  }
  if (!is_float(out.dtype)) {
    const Held matrices = row_major(right);
    return with_element_type(out.dtype, [&]<class T>(T) {
      if constexpr (std::is_integral_v<T>)
        multiply_integers<T>(stacked(left, out), stacked(matrices, out), out);
    });
  }
  // One column would fill one lane. The transposed product has the same sums, and fills them all.
  if (out.shape.back() == 1) {
    left = transposed(std::exchange(right, transposed(left)));
    out = transposed(out);
  }
  const Held rows =
      left.strides.back() == 1 || left.shape.back() == 1 ? Held(left) : row_major(left);
  Product product = describe(stacked(rows, out), stacked(right, out), out);
  if (call.packed != nullptr) {
    product.right.data = call.packed->data;
    product.packed = true;
  }
  Destination destination(out, out.shape.back());
  destination.add(call.epilogue, call.output, axes_in_order(call.output.rank()));
  multiply(product, destination);
}

Array pack_matmul(const View& right) {
  return pack_panels(right.broadcast({1, right.shape[0], right.shape[1]}));
}

}  // namespace ndb::cpu
