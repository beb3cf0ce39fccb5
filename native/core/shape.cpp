#include "core/shape.h"

namespace ndb {

std::string to_text(const Dims& dims) {
  std::string text = "(";
  for (int axis = 0; axis < dims.size(); ++axis) text += join(axis > 0 ? ", " : "", dims[axis]);
  return text + (dims.size() == 1 ? ",)" : ")");
}

std::string to_text(const Type& type) { return join(type.dtype, " ", type.shape); }

void check_shape(const Dims& shape) {
  constexpr int64_t kMaxElements = int64_t{1} << 56;
  int64_t count = 1;
  for (const int64_t length : shape) {
    require(length >= 0, "shape ", shape, " has a negative length");
    const bool overflows = __builtin_mul_overflow(count, std::max<int64_t>(length, 1), &count);
    require(!overflows && count <= kMaxElements, "shape ", shape, " is too large");
  }
}

int normalize_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(NDB_AXIS_OUT_OF_RANGE, "axis ", axis, " is out of range for an array with ", rank,
         " axes");
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims normalize_axes(const Dims& axes, int rank) {
  Dims normalized;
  for (const int64_t given : axes) {
    const int axis = normalize_axis(given, rank);
    require(!normalized.contains(axis), "axis ", axis, " is repeated in ", axes);
    normalized.push_back(axis);
  }
  return normalized;
}

Dims axes_in_order(int rank) {
  Dims axes;
  for (int axis = 0; axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

Dims channels_last_order(int rank) {
  Dims order = axes_in_order(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Dims memory_order(const Dims& strides) {
  Dims order = axes_in_order(strides.size());
  std::ranges::sort(order, {},
                    [&](int64_t axis) { return std::pair(-std::abs(strides[axis]), axis); });
  return order;
}

Dims permuted(const Dims& dims, const Dims& axes) {
  Dims result;
  for (const int64_t axis : axes) result.push_back(dims[axis]);
  return result;
}

Dims row_major_strides(const Dims& shape) {
  Dims strides = shape;
  int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

Dims dense_strides(const Dims& shape, const Dims& order) {
  const Dims nested = row_major_strides(permuted(shape, order));
  Dims strides = shape;
  for (int depth = 0; depth < order.size(); ++depth) strides[order[depth]] = nested[depth];
  return strides;
}

bool is_row_major(const Dims& shape, const Dims& strides) {
  int64_t expected = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return shape.contains(0);
    expected *= shape[axis];
  }
  return true;
}

Dims broadcast_shapes(const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims result = a.size() < b.size() ? b : a;
  const int extra = result.size() - shorter.size();
  for (int axis = 0; axis < shorter.size(); ++axis) {
    int64_t& length = result[extra + axis];
    require(length == shorter[axis] || length == 1 || shorter[axis] == 1, "shapes ", a, " and ", b,
            " do not broadcast together");
    if (length == 1) length = shorter[axis];
  }
  return result;
}

bool broadcasts_to(const Dims& shape, const Dims& target) {
  const int extra = target.size() - shape.size();
  bool fits = extra >= 0;
  for (int axis = 0; fits && axis < shape.size(); ++axis) {
    fits = shape[axis] == 1 || shape[axis] == target[extra + axis];
  }
  return fits;
}

Dims broadcast_strides(const Dims& shape, const Dims& strides, const Dims& target) {
  Dims result = Dims::filled(target.size() - shape.size(), 0);
  for (int axis = 0; axis < shape.size(); ++axis) {
    result.push_back(shape[axis] == 1 ? 0 : strides[axis]);
  }
  return result;
}

Dims reshaped_shape(const Dims& shape, const Dims& asked) {
  const int64_t count = shape.product();
  Dims lengths = asked;
  int64_t* inferred = nullptr;
  for (int64_t& length : lengths) {
    if (length != -1) continue;
    require(inferred == nullptr, "only one length can be -1, got ", asked);
    *(inferred = &length) = 1;
  }
  check_shape(lengths);
  const int64_t known = lengths.product();
  if (inferred != nullptr && known != 0) *inferred = count / known;
  require(inferred == nullptr ? known == count : known != 0 && *inferred * known == count,
          "cannot give an array of shape ", shape, " the shape ", asked);
  return lengths;
}

std::optional<Dims> reshaped_strides(const Dims& shape, const Dims& strides, const Dims& target) {
  if (is_row_major(shape, strides)) return row_major_strides(target);
  // From the innermost axis out, each target axis takes its length from a run of evenly spaced
  // elements, which grows by whole source axes for as long as they continue it.
  Dims result = target;
  int next = shape.size() - 1;
  int64_t run = 1;
  int64_t stride = 1;
  for (int axis = target.size() - 1; axis >= 0; --axis) {
    for (; run % target[axis] != 0; --next) {
      if (shape[next] == 1) continue;
      if (run == 1) stride = strides[next];
      if (strides[next] != stride * run) return std::nullopt;
      run *= shape[next];
    }
    result[axis] = stride;
    stride *= target[axis];
    run /= target[axis];
  }
  return result;
}

}  // namespace ndb
