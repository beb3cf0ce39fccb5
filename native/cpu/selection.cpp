#include "cpu/selection.h"

#include <atomic>

#include "core/thread_pool.h"
#include "cpu/kernels.h"

namespace ndb::cpu {

IndexedAxis indexed_axis(const View& array, int axis, DType index_dtype) {
  const int64_t length = array.shape[axis];
  return {length, array.strides[axis], index_dtype == DType::uint64 ? 0 : length};
}

void check_indices(const View& indices, const View& array, int axis) {
  const IndexedAxis along = indexed_axis(array, axis, indices.dtype);
  const View distinct = without_repeats(indices);
  for (int64_t at = 0, count = distinct.count(); at < count; ++at) {
    const int64_t index = distinct.as<int64_t>()[offset_at(at, distinct.shape, distinct.strides)];
    if (index >= -along.wrap && index < along.length) continue;
    fail(NDB_INDEX_OUT_OF_RANGE, "index ",
         indices.dtype == DType::uint64 ? to_text(static_cast<uint64_t>(index)) : to_text(index),
         " is out of range for axis ", axis, " of length ", along.length);
  }
}

void refuse_changed_indices() {
  fail(NDB_INDEX_OUT_OF_RANGE, "an index was out of range while another thread was writing to it");
}

Selection::Selection(const View& array, int first, std::span<const View> indices)
    : array_(array),
      indices_(indices),
      outer_shape_(array.shape.first(first)),
      chosen_shape_(indices[0].shape),
      inner_shape_(array.shape.from(first + static_cast<int>(indices.size()))),
      inner_strides_(array.strides.from(first + static_cast<int>(indices.size()))),
      planes_(outer_shape_.product()),
      inner_(inner_shape_.product()),
      row_layout_{1, inner_, 1} {
  for (const View& index : indices.subspan(1))
    chosen_shape_ = broadcast_shapes(chosen_shape_, index.shape);
  choices_ = chosen_shape_.product();
  if (!is_row_major(inner_shape_, inner_strides_))
    row_layout_ = {inner_ / inner_shape_.back(), inner_shape_.back(), inner_strides_.back()};

  if (!find_offsets(0, std::min(choices_, kBlock), first_offsets_.data())) refuse();
}

void Selection::check_all() const {
  std::atomic<bool> valid = true;
  parallel_ranges(choices_ - kBlock, 1, [&](int64_t begin, int64_t end) {
    Offsets unused;
    for (; begin < end; begin += kBlock) {
      if (!find_offsets(kBlock + begin, std::min(kBlock, end - begin), unused.data()))
        valid = false;
    }
  });
  if (!valid) refuse();
}

Dims Selection::shape() const {
  Dims whole = outer_shape_;
  for (const int64_t length : chosen_shape_) whole.push_back(length);
  for (const int64_t length : inner_shape_) whole.push_back(length);
  return whole;
}

bool Selection::find_offsets(int64_t first, int64_t count, int64_t* out) const {
  const auto kernel = kernels().indexing.offsets;
  bool valid = true;
  int axis = outer_shape_.size();
  for (const View& index : indices_) {
    const bool adds = axis > outer_shape_.size();
    const IndexedAxis along = indexed_axis(array_, axis++, index.dtype);
    const int64_t* values = index.as<int64_t>();
    if (index.count() == choices_ && index.is_row_major()) {
      valid &= kernel(values + first, 1, count, along, adds, out);
      continue;
    }
    const Dims strides = broadcast_strides(index.shape, index.strides, chosen_shape_);
    const int64_t width = chosen_shape_.back();
    for (int64_t at = 0; at < count;) {
      const int64_t length = std::min(count - at, width - (first + at) % width);
      valid &= kernel(values + offset_at(first + at, chosen_shape_, strides), strides.back(),
                      length, along, adds, out + at);
      at += length;
    }
  }
  return valid;
}

void Selection::refuse() const {
  int axis = outer_shape_.size();
  for (const View& index : indices_) check_indices(index, array_, axis++);
  refuse_changed_indices();
}

}  // namespace ndb::cpu
