// The functions that others are made of. Each is described in its file's table.
#pragma once

#include "functions/parameters.h"
#include "ops/fused.h"

namespace ndb::functions {

using namespace build;

using MaybeDType = std::optional<DType>;
using MaybeDevice = std::optional<Device>;
using MaybeAxis = std::optional<int64_t>;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// ---- checks.cpp ----

// The position of `given` among `choices`. A refusal calls it `name`.
int choice(std::string_view name, std::string_view given,
           std::initializer_list<std::string_view> choices);
Dims axes_or_all(const Value& x, const Axes& axis);
// Whether the only element is other than zero, for a function that cannot be traced past it.
bool truth(const Value& x, const char* use = "the condition of a Python `if` or `while`");
// `value`, if all of `valid` holds, which broadcasts to it. A program checks that at every run.
Value checked(const Value& value, const Value& valid, std::string_view message,
              ndb_status status = NDB_INVALID_VALUE);
// `x` itself if it holds floats, and otherwise as float64.
inline Value as_floats(const Value& x) { return is_float(x.dtype) ? x : cast(x, DType::float64); }
inline Value as(const Value& x, MaybeDType dtype) { return dtype ? build::as(x, *dtype) : x; }
const Value& matrices(const Value& x);
// Whether its elements can be read at no cost, and so may choose a faster way to the same result.
inline bool is_on_host(const Value& x) { return !x.traced() && x.device == Device::cpu; }

// The ends of an integer dtype's range.
__int128 lowest(DType dtype);
__int128 highest(DType dtype);
Scalar integer_scalar(__int128 value);

// ---- surrogates.cpp: for formulas that have the right values but not the right slopes ----

// Only then is a surrogate worth computing.
inline bool is_differentiated(const Value& x) { return x.is(NDB_IS_DIFFERENTIATED); }
// Has every gradient use another rule for the op that has just given this result.
Value with_rule(const Value& result, const char* rule);
// The same elements, which every gradient treats as constants.
Value stopped(const Value& x);
// The bits of `value`, with all the derivatives of `surrogate`.
Value with_gradient_of(const Value& value, const Value& surrogate);
// `value`, with a gradient of 0 where the condition holds.
Value flat_where(const Value& condition, const Value& value);
// At a knot of a polyline: the mean of those of its two slopes that are finite, or else 0.
Value slope_between(const Value& before, const Value& after);

// ---- slices.cpp ----

// A slice of every axis.
struct Slices {
  explicit Slices(const Dims& shape);
  // As Python's start:stop:step.
  Slices& take(int axis, int64_t first, int64_t stop = INT64_MAX, int64_t by = 1);

  Dims start, step, count;
};

Value slice(const Value& x, const Slices& slices);
Value along(const Value& x, int64_t axis, int64_t start, int64_t stop = INT64_MAX,
            int64_t step = 1);
// A view of one position, without its axis.
Value at(const Value& x, int64_t axis, int64_t position);
// `target` with other values in a slice. It is written in place, unless either of them is traced.
Value put(const Value& target, const Slices& slices, const Argument& values);
// The same for all of it. If either is traced, the result has still to be broadcast.
Value assign(const Value& target, const Argument& values);
// Drops leading axes of length 1 beyond `rank`, and converts.
Value for_assignment(const Argument& values, DType dtype, int rank);

// ---- The rest ----

Value iota(int64_t count, Device device);
// `first + i * step` for each i below `count`, in float64.
Value evenly_spaced(int64_t count, double first, double step, Device device);
Value filled(const Dims& shape, const Argument& value, DType dtype, Device device);
// `filled`, to `put` these values into. If they are traced, a program stores only one number.
Value canvas(const Dims& shape, const Argument& value, const Value& values);
DType range_dtype(std::initializer_list<Argument> bounds);
Value linspace(const Number& start, const Number& stop, int64_t num, MaybeDType dtype,
               MaybeDevice device, bool endpoint);
Value diagonal(const Value& x, int64_t offset, int64_t axis1, int64_t axis2);
Value trace(const Value& x, int64_t offset, int64_t axis1, int64_t axis2, MaybeDType dtype);

Value ravel(const Value& x);
Value permute_dims(const Value& x, const Dims& axes);
Value transposed(const Value& x);
Value swapaxes(const Value& x, int64_t axis1, int64_t axis2);
Value flip(const Value& x, const Axes& axis);
Value moveaxis(const Value& x, const Dims& source, const Dims& destination);
Value broadcast_to(const Value& x, const Dims& shape);
// The same, but `x` itself if it has the shape of `like`.
Value broadcast_like(const Value& x, const Value& like);
Values broadcast_arrays(const Values& arrays);
Value squeeze(const Value& x, const Axes& axis);
// With new axes of length 1 in front, or behind, up to this rank.
Value with_rank(const Value& x, int rank);
Value with_trailing_axes(const Value& x, int count);
// first, first + 1, ..., with `count` of them.
Dims axis_range(int64_t first, int64_t count);

Value concat(const Values& arrays, MaybeAxis axis);
Value stack(const Values& arrays, int64_t axis);
// Pads with a number, and crops where a width is negative. `widths` has pairs for the first axes.
Value bordered(const Value& x, const std::vector<Dims>& widths, const Argument& value);

// `x[key]`.
Value get(const Value& x, const Key& key);
Value as_indices(const Value& given);
Value take(const Value& x, const Value& indices, MaybeAxis axis = 0);
Value take_along_axis(const Value& x, const Value& indices, MaybeAxis axis);
Value flatnonzero(const Value& x);
Values nonzero(const Value& x);

Value sum(const Value& x, const Axes& axis, MaybeDType dtype = {}, bool keepdims = false);
Value mean(const Value& x, const Axes& axis, MaybeDType dtype = {}, bool keepdims = false);
Value max(const Value& x, const Axes& axis, bool keepdims = false);
Value min(const Value& x, const Axes& axis, bool keepdims = false);
Value any(const Value& x, const Axes& axis, bool keepdims = false);
Value all(const Value& x, const Axes& axis, bool keepdims = false);
Value sum_of_sizes(const Value& x, const Dims& axes, bool keepdims = false);
// Between neighbours along an axis.
Value differences(const Value& x, int axis);

Value sort(const Value& x, MaybeAxis axis = -1, bool descending = false, bool stable = true);
Value argsort(const Value& x, MaybeAxis axis = -1, bool descending = false, bool stable = true);
Value search(const Value& sorted, const Argument& values, bool right);

// Adds each amount to the bin that it names, in a new vector of this length.
Value totals(const Value& bins, const Argument& amounts, int64_t length);

Value matmul(const Value& x1, const Value& x2);
Value outer(const Value& x1, const Value& x2);
Value vecdot(const Value& x1, const Value& x2, int64_t axis);

// A window's settings, each with a number for every spatial axis.
struct WindowSettings {
  WindowSettings(const Value& image, const Dims& stride, const Lists& padding,
                 const Dims& dilation);
  Dims stride, dilation, before, after;
};
Value convolve(const Value& x, const Value& weight, const Value* bias, const WindowSettings& window,
               int64_t groups);
// The spatial lengths of a transposed convolution before cropping.
Dims full_lengths(const Value& x, const Value& weight, const Dims& strides, const Dims& dilations);
Value conv_transpose(const Value& x, const Value& weight, const Value* bias, const Dims& stride,
                     const Lists& padding, const Dims& dilation, int64_t groups);

}  // namespace ndb::functions
