// Functions that make regular arrays: ranges, grids, diagonals and triangles.
#include <cmath>

#include "functions/complex.h"
#include "functions/table.h"
#include "ops/rules.h"

namespace ndb::functions {
namespace {

DType spaced_dtype(const Number& start, const Number& stop) {
  if (!is_complex(start.dtype) && !is_complex(stop.dtype)) return range_dtype({start, stop, 0.0});
  return common_dtype(std::array{start.operand(), stop.operand()});
}

}  // namespace

Value linspace(const Number& start, const Number& stop, int64_t num, MaybeDType dtype,
               MaybeDevice device, bool endpoint) {
  require(num >= 0, "num cannot be negative, got ", num);
  const DType wanted = dtype.value_or(spaced_dtype(start, stop));
  if (is_complex(start.dtype) || is_complex(stop.dtype)) {
    const Value first = cast(start, DType::complex128);
    const Value last = cast(stop, DType::complex128);
    const auto spaced = [&](const Value& from, const Value& to) {
      return linspace({from}, {to}, num, DType::float64, device, endpoint);
    };
    const Value real = spaced(real_part(first), real_part(last));
    return as(from_parts(real, spaced(imaginary_part(first), imaginary_part(last))), wanted);
  }
  const auto first = read(start, "turned into a Python float").as<double>();
  const auto last = read(stop, "turned into a Python float").as<double>();
  const Device place = device.value_or(Device::cpu);
  const auto intervals = static_cast<double>(std::max<int64_t>(num - (endpoint ? 1 : 0), 1));
  const double step = (last - first) / intervals;
  Value values;
  if (step == 0) {  // it may have underflowed
    values = iota(num, place) / intervals * (last - first) + first;
  } else if (std::isinf(step)) {  // the span overflowed
    const Value shares = iota(num, place) / intervals;
    values = shares * last + (1 - shares) * first;
  } else {
    values = evenly_spaced(num, first, step, place);
  }
  if (endpoint && num > 1) assign(along(values, 0, -1), last);
  return as(is_inexact(wanted) ? values : op<"floor">({values}), wanted);
}

Value diagonal(const Value& x, int64_t offset, int64_t axis1, int64_t axis2) {
  const Value moved = moveaxis(matrices(x), {axis1, axis2}, {-2, -1});
  const int rows = x.rank() - 2;
  Slices slices(moved.shape);
  slices.take(rows, std::max<int64_t>(-offset, 0)).take(rows + 1, std::max<int64_t>(offset, 0));
  const Value corner = slice(moved, slices);
  const int64_t length = std::min(corner.shape[rows], corner.shape.back());
  if (x.traced()) {
    const Value positions = iota(length, Device::cpu);
    return op<"gather">({corner, positions, positions}, {{"axis", rows}});
  }
  const int64_t stride = corner.strides[rows] + corner.strides.back();
  return copy(
      {corner, corner.shape.first(rows) + Dims{length}, corner.strides.first(rows) + Dims{stride}});
}

Value trace(const Value& x, int64_t offset, int64_t axis1, int64_t axis2, MaybeDType dtype) {
  return sum(diagonal(x, offset, axis1, axis2), Dims{-1}, dtype);
}

namespace {

Value logspace(const Number& start, const Number& stop, int64_t num, bool endpoint,
               const Number& base, MaybeDType dtype, MaybeDevice device) {
  const DType natural = spaced_dtype(start, stop);
  const Value exponents =
      linspace(start, stop, num, promote(natural, DType::float64), device, endpoint);
  return as(op<"pow">({base, exponents}),
            dtype.value_or(is_complex(base.dtype) ? complex_dtype(natural) : natural));
}

// `matrix`, with these values on diagonal `k`.
Value with_diagonal(const Value& matrix, int64_t k, const Argument& values) {
  const int64_t columns = matrix.shape[1];
  const int64_t row = std::clamp<int64_t>(-k, 0, matrix.shape[0]);
  const int64_t column = std::clamp<int64_t>(k, 0, columns);
  const int64_t first = row * columns + column;
  const int64_t length = std::min(matrix.shape[0] - row, columns - column);
  const Slices diagonal =
      Slices({matrix.count()}).take(0, first, first + length * (columns + 1), columns + 1);
  return reshape(put(ravel(matrix), diagonal, values), matrix.shape);
}

Value eye(int64_t rows, std::optional<int64_t> columns, int64_t k, MaybeDType dtype,
          MaybeDevice device) {
  const Value zeros = filled({rows, columns.value_or(rows)}, 0, dtype.value_or(DType::float64),
                             device.value_or(Device::cpu));
  return with_diagonal(zeros, k, 1);
}

Value identity(int64_t n, MaybeDType dtype, MaybeDevice device) {
  return eye(n, n, 0, dtype, device);
}

Value diag(const Value& x, int64_t k) {
  if (x.rank() == 2) return diagonal(x, k, 0, 1);
  require(x.rank() == 1, "needs a vector or a matrix, got shape ", x.shape);
  const int64_t side = x.count() + std::abs(k);
  return with_diagonal(canvas({side, side}, 0, x), k, x);
}

Value up_to_diagonal(const Value& x, int64_t k) {
  const int64_t rows = matrices(x).shape[x.rank() - 2];
  const int64_t columns = x.shape.back();
  const int64_t reach = std::clamp(k, -rows, columns);
  if (is_on_host(x) && rows * columns > 0) {
    // Each row is the one above, moved on by a place, so one vector holds them all.
    return {
        iota(rows + columns - 1, x.device) <= reach + rows - 1, {rows, columns}, {-1, 1}, rows - 1};
  }
  const Value limits = iota(rows, x.device) + reach;
  return iota(columns, x.device) <= reshape(limits, {rows, 1});
}

Value tril(const Value& x, int64_t k) { return where(up_to_diagonal(x, k), x, false); }
Value triu(const Value& x, int64_t k) { return where(up_to_diagonal(x, k - 1), false, x); }

Values meshgrid(const Values& arrays, std::string_view indexing) {
  const bool swaps = choice("indexing", indexing, {"xy", "ij"}) == 0 && arrays.size() > 1;
  Values grids;
  grids.reserve(arrays.size());
  for (int at = 0; at < std::ssize(arrays); ++at) {
    const int axis = swaps && at < 2 ? 1 - at : at;
    grids.push_back(
        with_trailing_axes(ravel(arrays[at]), static_cast<int>(arrays.size()) - 1 - axis));
  }
  grids = broadcast_arrays(grids);
  for (Value& grid : grids) grid = copy(grid);
  return grids;
}

Value one_hot(const Value& x, int64_t num_classes, MaybeDType dtype, int64_t axis) {
  if (!is_integer(x.dtype)) fail(NDB_INVALID_TYPE, "needs integers, got ", x.dtype);
  require(num_classes >= 0, "num_classes cannot be negative, got ", num_classes);
  const Value classes = iota(num_classes, x.device);
  Value indices;
  try {
    // The gather checks the range, in a program too. Unsigned, no index can wrap around.
    indices = take(classes, cast(x, DType::uint64));
  } catch (const Error& error) {
    if (error.status() != NDB_INDEX_OUT_OF_RANGE) throw;
    fail(NDB_INDEX_OUT_OF_RANGE, "an index is outside range(", num_classes, ")");
  }
  const Value hot = moveaxis(equal(with_trailing_axes(indices, 1), classes), {-1}, {axis});
  return cast(hot, dtype.value_or(DType::float64));
}

}  // namespace

void add_grids(Table& table) {
  table.add<linspace>("linspace(start, stop, /, num=50, *, dtype=None, device=None, endpoint=True)",
                      "num evenly spaced values, worked out in float64. Both ends are exact.");
  table.add<logspace>(
      "logspace(start, stop, /, num=50, *, endpoint=True, base=10.0, dtype=None, device=None)",
      "`base` to the power of each value of `linspace`, worked out in float64.");
  table.add<eye>("eye(n_rows, n_cols=None, /, k=0, *, dtype=None, device=None)",
                 "Ones on diagonal `k`, and zeros elsewhere; float64 by default.");
  table.add<identity>("identity(n, /, dtype=None, *, device=None)",
                      "The identity matrix; float64 by default.");
  table.add<diagonal>(
      "diagonal(x, /, offset=0, axis1=0, axis2=1)",
      "A copy of a diagonal, as a new last axis; above the main one if `offset` is positive.");
  table.add<trace>("trace(x, /, offset=0, axis1=0, axis2=1, dtype=None)", "The sum of `diagonal`.");
  table.add<diag>(
      "diag(x, /, k=0)",
      "Diagonal `k` of a matrix, or the square matrix that has a vector as that diagonal.");
  table.add<tril>("tril(x, /, k=0)", "Each matrix with zeros above diagonal `k`.");
  table.add<triu>("triu(x, /, k=0)", "Each matrix with zeros below diagonal `k`.");
  table.add<meshgrid>("meshgrid(*arrays, indexing='xy') -> list",
                      "Coordinate arrays, one for each vector. `indexing` is \"ij\", or \"xy\" to "
                      "swap the first two axes.");
  table.add<one_hot>("one_hot(x, /, num_classes, *, dtype=None, axis=-1)",
                     "A new axis that is 1 at each index and 0 elsewhere; float64 by default.\n\n"
                     "An index that is negative, or not below `num_classes`, is an error.");
}

}  // namespace ndb::functions
