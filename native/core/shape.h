// Arithmetic on shapes and strides. Strides count elements.
#pragma once

#include <optional>

#include "core/dims.h"
#include "core/dtype.h"

namespace ndb {

struct Type {
  DType dtype;
  Dims shape;

  int64_t bytes() const { return shape.product() * size_of(dtype); }
  bool operator==(const Type&) const = default;
};

std::string to_text(const Type& type);

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

// Refuses a negative length, or a size so large that arithmetic on it could overflow.
void check_shape(const Dims& shape);

// An axis counted from either end, as an axis counted from the front.
int normalize_axis(int64_t axis, int rank);

// The same for several, which must differ.
Dims normalize_axes(const Dims& axes, int rank);

// A position along an axis, counted from either end, as one counted from the front.
inline int64_t position_in(const Dims& shape, int axis, int64_t position) {
  const int64_t length = shape[axis];
  if (position < -length || position >= length) {
    fail(NDB_INDEX_OUT_OF_RANGE, "index ", position, " is out of range for axis ", axis,
         " of length ", length);
  }
  return position < 0 ? position + length : position;
}

// 0, 1, ..., rank - 1.
Dims axes_in_order(int rank);

// The order that puts axis 1, an image's channels, innermost.
Dims channels_last_order(int rank);

// The axes from the largest stride to the smallest.
Dims memory_order(const Dims& strides);

Dims permuted(const Dims& dims, const Dims& axes);

Dims row_major_strides(const Dims& shape);

// Strides without gaps, with the axes nested as `order` lists them, outermost first.
Dims dense_strides(const Dims& shape, const Dims& order);

bool is_row_major(const Dims& shape, const Dims& strides);

Dims broadcast_shapes(const Dims& a, const Dims& b);
bool broadcasts_to(const Dims& shape, const Dims& target);
Dims broadcast_strides(const Dims& shape, const Dims& strides, const Dims& target);

// `asked`, with a length of -1 worked out. It must have as many elements as `shape`.
Dims reshaped_shape(const Dims& shape, const Dims& asked);

// Strides that show the same elements, in row-major order, under another shape, if any do.
std::optional<Dims> reshaped_strides(const Dims& shape, const Dims& strides, const Dims& target);

// The offset of the element that row-major order numbers `position`.
inline int64_t offset_at(int64_t position, const Dims& shape, const Dims& strides) {
  int64_t offset = 0;
  for (int axis = shape.size() - 1; axis > 0; --axis) {
    offset += position % shape[axis] * strides[axis];
    position /= shape[axis];
  }
  return shape.empty() ? 0 : offset + position * strides[0];
}

}  // namespace ndb
