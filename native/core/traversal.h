// The cheapest way through several arrays of one shape.
#pragma once

#include "core/array.h"
#include "core/small_vector.h"

namespace ndb {

// The same elements under as few axes as possible, nested as the last array's memory is.
struct Traversal {
  // More arrays than this are listed on the heap.
  static constexpr size_t kUsualArrays = 16;

  Dims shape;
  SmallVector<Dims, kUsualArrays> strides;  // for each array

  // Every view is broadcast to the shape of `last`.
  Traversal(std::span<const View> views, const View& last);

  // One axis: its length, and its stride in each array.
  struct Axis {
    int64_t length = 1;
    SmallVector<int64_t, kUsualArrays> strides;

    // Takes the axis out of `from`. A negative number gives one of length 1.
    Axis(Traversal& from, int axis);
  };
  Axis take(int axis) { return {*this, axis}; }
  // The innermost axis, or one of length 1 if none is left.
  Axis take_last() { return take(shape.size() - 1); }
};

// How many elements the view has if they are consecutive in row-major order, or else 0.
inline int64_t consecutive_count(const View& view) {
  int64_t count = 1;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    if (view.strides[axis] != count && view.shape[axis] != 1) return 0;
    count *= view.shape[axis];
  }
  return count;
}

// The stride along an axis counted from the end, where the last is 1, once the view is broadcast.
inline int64_t stride_from_end(const View& view, int position) {
  const int axis = view.rank() - position;
  return axis >= 0 && view.shape[axis] != 1 ? view.strides[axis] : 0;
}

inline int64_t length_from_end(const View& view, int position) {
  return position <= view.rank() ? view.shape[view.rank() - position] : 1;
}

}  // namespace ndb
