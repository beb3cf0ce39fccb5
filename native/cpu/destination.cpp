#include "cpu/destination.h"

#include "core/traversal.h"

namespace ndb::cpu {

Destination::Destination(const View& output, std::span<const View> bias, const Epilogue& epilogue)
    : Destination(output, output.shape[1]) {
  const Dims order = channels_last_order(output.rank());
  for (const int64_t axis : order) {
    if (axis != 1 && output.shape[axis] > 1) out_.stride = output.strides[axis];
  }
  add({bias}, output.permuted(order));
  add(epilogue, output, order);
}

// A bias, the usual addend, is one contiguous row, and needs no work on shapes.
bool Destination::add_row(const View& addend, int columns_from_end) {
  if (consecutive_count(addend) != columns_ ||
      length_from_end(addend, columns_from_end) != columns_)
    return false;
  addends_.emplace_back(Rows{addend.data, 0}, nullptr);
  return true;
}

void Destination::add_matrix(const View& addend) {
  Held matrix = reshaped(addend, {addend.count() / columns_, columns_});
  if (matrix.strides[1] != 1 && columns_ > 1) {
    const bool one_row = matrix.strides[0] == 0;
    matrix = Held(copy_of(one_row ? matrix.narrowed(0, 0, 1) : matrix, dtype_));
    if (one_row) matrix.strides[0] = 0;
  }
  addends_.emplace_back(Rows{matrix.data, matrix.strides[0]}, matrix.buffer);
}

void Destination::add(const Epilogue& epilogue, const View& output, const Dims& order) {
  activation_ = epilogue.activation;
  for (const View& addend : epilogue.addends) {
    if (!add_row(addend, output.rank() - static_cast<int>(order.back())))
      add_matrix(addend.broadcast(output.shape).permuted(order));
  }
}

void Destination::add(const Epilogue& epilogue, const View& output) {
  activation_ = epilogue.activation;
  for (const View& addend : epilogue.addends) {
    if (!add_row(addend, 1)) add_matrix(addend.broadcast(output.shape));
  }
}

Finish Destination::finish_at(int64_t row, int64_t column, int64_t columns,
                              const Rows* partial_sums) const {
  const auto corner = [&](std::byte* data, int64_t stride) {
    return Rows{data + (row * stride + column) * size_of(dtype_), stride};
  };
  Finish finish{
      .activation = activation_, .out = corner(out_.data, out_.stride), .columns = columns};
  if (activation_.kind == Activation::Kind::silu) finish.activation = {};
  if (partial_sums != nullptr) finish.addends[finish.addend_count++] = *partial_sums;
  for (const Addend& addend : addends_)
    finish.addends[finish.addend_count++] = corner(addend.rows.data, addend.rows.stride);
  return finish;
}

void Destination::complete(int64_t row, int64_t column, int64_t rows, int64_t columns) const {
  if (activation_.kind == Activation::Kind::silu)
    kernels().of(dtype_).silu(finish_at(row, column, columns).out, rows, columns);
}

Finish Destination::finish_block(int64_t row, int64_t column, int64_t columns, int64_t first_term,
                                 int64_t terms, Rows partial_sums) const {
  if (first_term + kBlockTerms >= terms)
    return finish_at(row, column, columns, first_term > 0 ? &partial_sums : nullptr);
  return {.addends = {partial_sums},
          .addend_count = first_term > 0 ? 1 : 0,
          .out = partial_sums,
          .columns = columns};
}

}  // namespace ndb::cpu
