// Small services that drivers share.
#pragma once

#include "ops/eager.h"

namespace ndb {

// A view that keeps alive the copy behind it, if one had to be made.
struct Held : View {
  std::shared_ptr<Buffer> buffer;

  explicit Held(const View& view) : View(view) {}
  explicit Held(const Array& array) : View(array), buffer(array.buffer) {}
};

inline Held row_major(const View& view) {
  return view.is_row_major() ? Held(view) : Held(copy_of(view, view.dtype));
}

// The same elements under another shape, copied only if the strides do not allow it.
inline Held reshaped(const View& view, const Dims& shape) {
  const std::optional<Dims> strides = reshaped_strides(view.shape, view.strides, shape);
  Held held = strides ? Held(view) : Held(copy_of(view, view.dtype));
  held.shape = shape;
  held.strides = strides ? *strides : row_major_strides(shape);
  return held;
}

// The axes that a reduction keeps, and then its `axes`, nested as in `nesting`.
inline Dims kept_then_reduced(const Dims& axes, const Dims& nesting) {
  Dims order;
  for (int axis = 0; axis < nesting.size(); ++axis) {
    if (!axes.contains(axis)) order.push_back(axis);
  }
  for (const int64_t axis : nesting) {
    if (axes.contains(axis)) order.push_back(axis);
  }
  return order;
}

// The shape of the lines that a reduction combines: `axes` become one last axis, and the other axes
// of length 1 are dropped. The view must not be empty.
inline Dims shape_of_lines(const View& view, const Dims& axes) {
  Dims shape;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (!axes.contains(axis) && view.shape[axis] > 1) shape.push_back(view.shape[axis]);
  }
  shape.push_back(view.count() / shape.product());
  return shape;
}

inline Held lines_along(const View& view, const Dims& axes, const Dims& nesting) {
  return reshaped(view.permuted(kept_then_reduced(axes, nesting)), shape_of_lines(view, axes));
}

// The same, unless they would have to be copied.
inline std::optional<View> lines_in_place(const View& view, const Dims& axes, const Dims& nesting) {
  const View moved = view.permuted(kept_then_reduced(axes, nesting));
  const Dims shape = shape_of_lines(view, axes);
  const std::optional<Dims> strides = reshaped_strides(moved.shape, moved.strides, shape);
  return strides ? std::optional(view.laid_out(shape, *strides)) : std::nullopt;
}

inline void fill(const View& view, int64_t value) {
  copy_elements({reinterpret_cast<std::byte*>(&value), DType::int64, {}, {}}, view);
}

inline void clear(const View& view) {
  int64_t zero = 0;
  copy_elements({reinterpret_cast<std::byte*>(&zero), view.dtype, {}, {}}, view);
}

}  // namespace ndb
