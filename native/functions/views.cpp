// Functions that rearrange arrays. Those that can give a view do.
#include "functions/functions.h"
#include "functions/table.h"

namespace ndb::functions {

Value ravel(const Value& x) { return reshape(x, {x.count()}); }

Value permute_dims(const Value& x, const Dims& axes) {
  return op<"permute">({x}, {{"axes", axes}});
}

namespace {

// `permute_dims` for an order that is known to be right, so that its checks would only cost time.
Value reordered(const Value& x, const Dims& order) {
  if (x.traced()) return permute_dims(x, order);
  return {x, permuted(x.shape, order), permuted(x.strides, order)};
}

}  // namespace

Value transposed(const Value& x) {
  Dims order;
  for (int axis = x.rank() - 1; axis >= 0; --axis) order.push_back(axis);
  return reordered(x, order);
}

Value swapaxes(const Value& x, int64_t axis1, int64_t axis2) {
  Dims order = axes_in_order(x.rank());
  std::swap(order[normalize_axis(axis1, x.rank())], order[normalize_axis(axis2, x.rank())]);
  return reordered(x, order);
}

Value flip(const Value& x, const Axes& axis) {
  Slices slices(x.shape);
  for (const int64_t each : axes_or_all(x, axis))
    slices.take(static_cast<int>(each), INT64_MAX, INT64_MIN, -1);
  return slice(x, slices);
}

Value moveaxis(const Value& x, const Dims& source, const Dims& destination) {
  const Dims moved = normalize_axes(source, x.rank());
  const Dims places = normalize_axes(destination, x.rank());
  require(moved.size() == places.size(), "needs a destination for each axis, got ", source, " and ",
          destination);
  Dims order = Dims::filled(x.rank(), -1);
  for (int at = 0; at < moved.size(); ++at) order[places[at]] = moved[at];
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!moved.contains(axis)) *std::ranges::find(order, -1) = axis;
  }
  return reordered(x, order);
}

Value broadcast_to(const Value& x, const Dims& shape) {
  return op<"broadcast">({x}, {{"shape", shape}});
}

Value broadcast_like(const Value& x, const Value& like) {
  return x.shape == like.shape ? x : broadcast_to(x, like.shape);
}

Values broadcast_arrays(const Values& arrays) {
  Dims shape;
  for (const Value& array : arrays) shape = broadcast_shapes(shape, array.shape);
  Values views;
  views.reserve(arrays.size());
  for (const Value& array : arrays) views.push_back(broadcast_to(array, shape));
  return views;
}

Value squeeze(const Value& x, const Axes& axis) {
  const Dims dropped = axes_or_all(x, axis);
  Dims shape;
  for (int each = 0; each < x.rank(); ++each) {
    if (x.shape[each] == 1 && dropped.contains(each)) continue;
    require(!axis || !dropped.contains(each), "cannot squeeze axis ", each, " of shape ", x.shape,
            ": its length is not 1");
    shape.push_back(x.shape[each]);
  }
  return reshape(x, shape);
}

Value with_rank(const Value& x, int rank) {
  return x.rank() >= rank ? x : reshape(x, Dims::filled(rank - x.rank(), 1) + x.shape);
}

Value with_trailing_axes(const Value& x, int count) {
  return count <= 0 ? x : reshape(x, x.shape + Dims::filled(count, 1));
}

Dims axis_range(int64_t first, int64_t count) {
  Dims axes;
  for (int64_t at = 0; at < count; ++at) axes.push_back(first + at);
  return axes;
}

namespace {

Value reshape_or_copy(const Value& x, const Dims& shape, std::optional<bool> must_copy) {
  if (must_copy == true) return reshape(copy(x), shape);
  Value result = reshape(x, shape);
  require(!must_copy || result.buffer == x.buffer,
          "`copy` is false, but the strides do not allow the shape ", result.shape);
  return result;
}

Value reshape_or_keep(const Value& x, const Dims& given) {
  Dims shape = given;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0) shape[axis] = x.shape[normalize_axis(axis, x.rank())];
  }
  return reshape(x, shape);
}

Value flatten(const Value& x) { return ravel(copy(x)); }

Value transpose(const Value& x, const Axes& axes) {
  return axes ? permute_dims(x, *axes) : transposed(x);
}

Value matrix_transpose(const Value& x) { return swapaxes(matrices(x), -1, -2); }

Value expand_dims(const Value& x, const Dims& axis) {
  const Dims added = normalize_axes(axis, x.rank() + axis.size());
  Dims shape;
  for (int each = 0, next = 0; each < x.rank() + axis.size(); ++each)
    shape.push_back(added.contains(each) ? 1 : x.shape[next++]);
  return reshape(x, shape);
}

Dims common_shape(const Lists& shapes) {
  Dims common;
  for (const Dims& shape : shapes.lists) {
    check_shape(shape);
    common = broadcast_shapes(common, shape);
  }
  return common;
}

template <int kRank>
Value atleast(const Value& x) {
  return with_rank(x, kRank);
}

}  // namespace

void add_views(Table& table) {
  table.add<reshape_or_copy>(
      "reshape(x, /, shape, *, copy=None) -> view",
      "The same elements, in row-major order, under another shape. One length may be -1.\n\n"
      "It is a view if the strides allow, unless `copy` says which it must be.");
  table.add<reshape_or_keep>("internal.reshape_or_keep(x, shape) -> view",
                             "`reshape`, where 0 keeps the length that its axis had.");
  table.add<ravel>("ravel(x, /) -> view",
                   "The elements as a vector, which is a view if the strides allow.");
  table.add<flatten>("array.flatten(x, /)", "The elements as a new vector.");
  table.add<permute_dims>("permute_dims(x, /, axes) -> view",
                          "A view whose axis i is `axes[i]` of `x`.");
  table.add<transpose>("transpose(x, /, axes=None) -> view",
                       "`permute_dims`, by default reversing the axes.");
  table.add<matrix_transpose>("matrix_transpose(x, /) -> view",
                              "A view with the last two axes swapped.");
  table.add<swapaxes>("swapaxes(x, /, axis1, axis2) -> view", "A view with two axes exchanged.");
  table.add<moveaxis>("moveaxis(x, source, destination, /) -> view",
                      "A view with some axes in new places, and the others in their old order.");
  table.add<broadcast_to>("broadcast_to(x, /, shape) -> view",
                          "A read-only view that repeats `x` up to `shape`.");
  table.add<broadcast_like>("internal.broadcast_like(x, like, /) -> view",
                            "`x`, broadcast to the shape of `like`.");
  table.add<broadcast_arrays>("broadcast_arrays(*arrays) -> list", "Read-only views of one shape.");
  table.add<common_shape>("broadcast_shapes(*shapes)",
                          "The shape that arrays of these shapes broadcast to.");
  table.add<expand_dims>("expand_dims(x, /, axis=0) -> view",
                         "A view with new axes of length 1 at these positions of the result.");
  table.add<squeeze>(
      "squeeze(x, /, axis=None) -> view",
      "A view without these axes, which must have length 1; by default, without all such.");
  table.add<flip>("flip(x, /, axis=None) -> view",
                  "A view with the order along these axes, or all, reversed.");
  table.add<atleast<1>>("atleast_1d(x, /) -> view", "A view with at least one axis.");
  table.add<atleast<2>>("atleast_2d(x, /) -> view",
                        "A view with at least two axes, the new ones first.");
}

}  // namespace ndb::functions
