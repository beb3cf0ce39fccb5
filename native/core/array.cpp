#include "core/array.h"

namespace ndb {
namespace {

// The first address that a non-empty view touches, and the one after its last.
std::pair<intptr_t, intptr_t> address_range(const View& view) {
  auto first = reinterpret_cast<intptr_t>(view.data);
  intptr_t end = first + size_of(view.dtype);
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int64_t reach = (view.shape[axis] - 1) * view.strides[axis] * size_of(view.dtype);
    (reach < 0 ? first : end) += reach;
  }
  return {first, end};
}

}  // namespace

View View::with_axis_last(int axis) const {
  Dims order = axes_in_order(rank());
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return permuted(order);
}

View without_repeats(View view) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.strides[axis] == 0) view.shape[axis] = std::min<int64_t>(view.shape[axis], 1);
  }
  return view;
}

View pairs_of(const View& view) {
  View pairs{view.data, real_dtype(view.dtype), view.shape + Dims{2}, view.strides, view.device};
  for (int64_t& stride : pairs.strides) stride *= 2;
  pairs.strides.push_back(1);
  return pairs;
}

bool may_overlap(const View& a, const View& b) {
  if (a.count() == 0 || b.count() == 0) return false;
  const auto [a_first, a_end] = address_range(a);
  const auto [b_first, b_end] = address_range(b);
  return a_first < b_end && b_first < a_end;
}

bool may_overlap_itself(const View& view) {
  if (view.is_row_major()) return false;
  const Dims order = memory_order(view.strides);
  int64_t reach = 0;
  for (int depth = view.rank() - 1; depth >= 0; --depth) {
    const int64_t length = view.shape[order[depth]];
    const int64_t stride = std::abs(view.strides[order[depth]]);
    if (length > 1 && stride <= reach) return true;
    reach += (length - 1) * stride;
  }
  return false;
}

}  // namespace ndb
