#include "core/traversal.h"

namespace ndb {

Traversal::Traversal(std::span<const View> views, const View& last) : strides(views.size() + 1) {
  const auto add_axis = [&](int64_t axis) {
    const int64_t length = last.shape[axis];
    if (length == 1) return;
    const auto stride_in = [&](size_t array) {
      return array < views.size()
                 ? stride_from_end(views[array], last.rank() - static_cast<int>(axis))
                 : last.strides[axis];
    };
    bool continues = !shape.empty();
    for (size_t array = 0; continues && array < strides.size(); ++array)
      continues = strides[array].back() == stride_in(array) * length;
    if (continues) {
      shape.back() *= length;
      for (size_t array = 0; array < strides.size(); ++array)
        strides[array].back() = stride_in(array);
    } else {
      shape.push_back(length);
      for (size_t array = 0; array < strides.size(); ++array)
        strides[array].push_back(stride_in(array));
    }
  };
  const auto size = [](int64_t stride) { return std::abs(stride); };
  if (std::ranges::is_sorted(last.strides, std::greater{}, size)) {
    for (int axis = 0; axis < last.rank(); ++axis) add_axis(axis);
  } else {
    for (const int64_t axis : memory_order(last.strides)) add_axis(axis);
  }
}

Traversal::Axis::Axis(Traversal& from, int axis) {
  const auto take = [axis](Dims& dims) {
    const int64_t taken = dims[axis];
    for (int later = axis + 1; later < dims.size(); ++later) dims[later - 1] = dims[later];
    dims.pop_back();
    return taken;
  };
  if (axis >= 0) length = take(from.shape);
  for (Dims& own : from.strides) strides.push_back(axis >= 0 ? take(own) : 0);
}

}  // namespace ndb
