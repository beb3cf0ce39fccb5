// A strided view, and an array, which is a view that keeps its memory alive.
#pragma once

#include <memory>

#include "core/buffer.h"
#include "core/device.h"
#include "core/shape.h"

namespace ndb {

// These two have constructors because an aggregate's braces would zero all the unused lengths.
struct View {
  View() {}  // NOLINT(modernize-use-equals-default)
  View(std::byte* data, DType dtype, const Dims& shape, const Dims& strides,
       Device device = Device::cpu)
      : data(data), dtype(dtype), shape(shape), strides(strides), device(device) {}

  std::byte* data = nullptr;  // the element whose indices are all zero
  DType dtype = DType::boolean;
  Dims shape;
  Dims strides;
  Device device = Device::cpu;

  int rank() const { return shape.size(); }
  int64_t count() const { return shape.product(); }
  Type type() const { return {dtype, shape}; }
  bool is_row_major() const { return ndb::is_row_major(shape, strides); }
  std::byte* at(int64_t offset) const { return data + offset * size_of(dtype); }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }

  // The same memory, laid out another way.
  View laid_out(const Dims& new_shape, const Dims& new_strides, int64_t offset = 0) const {
    return {at(offset), dtype, new_shape, new_strides, device};
  }
  View permuted(const Dims& axes) const {
    return laid_out(ndb::permuted(shape, axes), ndb::permuted(strides, axes));
  }
  View broadcast(const Dims& target) const {
    return laid_out(target, broadcast_strides(shape, strides, target));
  }
  // `length` positions along one axis, from `start`.
  View narrowed(int axis, int64_t start, int64_t length) const {
    View part = *this;
    part.data = at(start * strides[axis]);
    part.shape[axis] = length;
    return part;
  }
  // The same view with `axis` moved behind the others.
  View with_axis_last(int axis) const;
};

// A broadcast axis holds one value, and here has only that.
View without_repeats(View view);

// Complex elements as real ones, with a new last axis for their two parts.
View pairs_of(const View& view);

// Whether the two might share an element. It compares address ranges, so it errs towards yes.
bool may_overlap(const View& a, const View& b);

// Whether two different indices might reach the same element.
bool may_overlap_itself(const View& view);

struct Array : View {
  Array() {}  // NOLINT(modernize-use-equals-default)
  Array(const View& view, std::shared_ptr<Buffer> buffer, bool writable = true)
      : View(view), buffer(std::move(buffer)), writable(writable) {}

  std::shared_ptr<Buffer> buffer;
  bool writable = true;

  // Another view of this array's memory.
  Array viewed(const View& view) const { return {view, buffer, writable}; }
};

}  // namespace ndb
