// NumPy's shorthands for arranging elements: inserting, deleting, turning, and triangles.
#include "functions/functions.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

Value integer_positions(const Argument& given) {
  const Value positions = as_indices(as_array(given));
  if (!is_integer(positions.dtype))
    fail(NDB_INVALID_TYPE, "the positions must be integers, got ", positions.dtype);
  require(positions.rank() <= 1, "needs a position or a vector of them, got shape ",
          positions.shape);
  return positions;
}

Value without(const Value& x, const Argument& obj, MaybeAxis given_axis) {
  if (!given_axis) return without(ravel(x), obj, 0);
  const int axis = normalize_axis(*given_axis, x.rank());
  const Dims line{x.shape[axis]};
  if (obj.dtype == DType::boolean) {
    require(obj.shape() == line, "a mask must have shape ", line, ", got ", obj.shape());
    return take(x, flatnonzero(~obj), axis);
  }
  const Value positions = integer_positions(obj);
  if (positions.rank() == 1) {
    const Value doomed = totals(positions, true, line[0]);
    return take(x, flatnonzero(~doomed), axis);
  }
  const int64_t gap =
      position_in(x.shape, axis, read(positions, "an index or a length").as<int64_t>());
  const Value before = along(x, axis, 0, gap);
  return concat({before, along(x, axis, gap + 1)}, axis);
}

Value insert(const Value& x, const Argument& obj, const Fill& values, MaybeAxis given_axis) {
  if (!given_axis) return insert(ravel(x), obj, values, 0);
  const int axis = normalize_axis(*given_axis, x.rank());
  const int64_t length = x.shape[axis];
  const Value given = integer_positions(obj);
  const Value wide = checked(as(given, DType::int64), (given >= -length) & (given <= length),
                             join("a position is out of range for an axis of length ", length),
                             NDB_INDEX_OUT_OF_RANGE);
  const Value places = where(wide < 0, wide + length, wide);
  Value added = with_rank(for_assignment(values, x.dtype, x.rank()), x.rank());
  if (places.rank() == 0) added = moveaxis(added, {0}, {axis});
  const int64_t count = places.count() == 1 ? added.shape[axis] : places.count();
  added = broadcast_to(to_device(added, x.device), x.shape.with(axis, count));
  if (places.count() == 1) {
    const auto place = read(places, "an index or a length").as<int64_t>();
    const Value before = along(x, axis, 0, place);
    return concat({before, added, along(x, axis, place)}, axis);
  }
  // Each new element moves on by as many as come before it, and the old ones fill the gaps.
  const Value taken = places + argsort(argsort(places));
  const Value gaps = op<"find">({~totals(taken, true, length + count)}, {{"count", length}});
  const Value blank = canvas(x.shape.with(axis, length + count), 0, x);
  const Value spread = op<"scatter">({blank, x, gaps}, {{"axis", axis}}, &blank);
  return op<"scatter">({spread, added, taken}, {{"axis", axis}}, &spread);
}

Value dstack(const Values& arrays) {
  Values blocks;
  for (const Value& x : arrays)
    blocks.push_back(x.rank() >= 3 ? x : with_trailing_axes(with_rank(x, 2), 1));
  return concat(blocks, 2);
}

Value rot90(const Value& x, int64_t k, const Axes& given_axes) {
  const Dims axes = normalize_axes(given_axes.value_or(Dims{0, 1}), x.rank());
  require(axes.size() == 2, "needs two axes, got ", axes);
  const int64_t turns = k & 3;
  if (turns % 2 == 0) return flip(x, turns == 0 ? Dims{} : axes);
  return swapaxes(flip(x, Dims{axes[turns == 1 ? 1 : 0]}), axes[0], axes[1]);
}

Value tri(int64_t rows, std::optional<int64_t> columns, int64_t k, MaybeDType dtype,
          MaybeDevice device) {
  const Device place = device.value_or(Device::cpu);
  const Value limits = with_trailing_axes(iota(std::max<int64_t>(rows, 0), place) + k, 1);
  const Value lower = iota(std::max<int64_t>(columns.value_or(rows), 0), place) <= limits;
  return as(lower, dtype.value_or(DType::float64));
}

Values tril_indices(int64_t n, int64_t k, std::optional<int64_t> m) {
  return nonzero(tri(n, m, k, DType::boolean, {}));
}

Values triu_indices(int64_t n, int64_t k, std::optional<int64_t> m) {
  return nonzero(~tri(n, m, k - 1, DType::boolean, {}));
}

Value geomspace(const Number& start, const Number& stop, int64_t num, bool endpoint,
                MaybeDType dtype, MaybeDevice device) {
  const auto first = read(start, "turned into a Python float").as<double>();
  const auto last = read(stop, "turned into a Python float").as<double>();
  require(first != 0 && last != 0, "a geometric sequence cannot include 0");
  const double sign = first < 0 ? -1 : 1;
  const auto exponent = [&](double end) { return Number{read(op<"log10">({end * sign}), "")}; };
  const Value exponents = linspace(exponent(first), exponent(last), num, {}, device, endpoint);
  const Value values =
      fused(exponents, {}, [&](const Value& each) { return op<"pow">({10.0, each}) * sign; });
  if (endpoint) assign(along(values, 0, -1), last);
  assign(along(values, 0, 0, 1), first);
  return as(values, dtype);
}

}  // namespace

void add_arrangements(Table& table) {
  table.add<without>("delete(x, /, obj, axis=None)",
                     "A copy without the positions that `obj` lists or marks, along an axis or of "
                     "the flattened array.");
  table.add<insert>("insert(x, /, obj, values, axis=None)",
                    "A copy with `values` before the positions `obj`, along an axis or of the "
                    "flattened array.");
  table.add<dstack>(
      "dstack(arrays, /)",
      "Joins arrays along their third axis. A vector is a row, and a matrix a plane.");
  table.add<rot90>("rot90(x, /, k=1, axes=None) -> view",
                   "A view after `k` quarter turns from the first of two axes towards the second; "
                   "by default axes 0 and 1.");
  table.add<tri>("tri(n_rows, n_cols=None, /, k=0, dtype=None, *, device=None)",
                 "Ones on and below diagonal `k`, and zeros above; float64 by default.");
  table.add<tril_indices>(
      "tril_indices(n, k=0, m=None) -> tuple",
      "The rows and columns on and below diagonal `k` of an `n` by `m` matrix.");
  table.add<triu_indices>(
      "triu_indices(n, k=0, m=None) -> tuple",
      "The rows and columns on and above diagonal `k` of an `n` by `m` matrix.");
  table.add<geomspace>(
      "geomspace(start, stop, /, num=50, endpoint=True, dtype=None, *, device=None)",
      "`num` values in a constant ratio, worked out in float64. Both ends are exact.");
}

}  // namespace ndb::functions
