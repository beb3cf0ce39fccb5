// Functions that make arrays.
#include <cmath>

#include "functions/functions.h"
#include "functions/table.h"

namespace ndb::functions {

Value iota(int64_t count, Device device) {
  const Value steps = new_array({DType::int64, {count}}, device);
  return op<"iota">({}, {{"count", count}}, &steps);
}

Value evenly_spaced(int64_t count, double first, double step, Device device) {
  // Long ranges are rows, whose positions are a start plus an offset, and so take one pass.
  constexpr int64_t kRow = 2048;
  if (device != Device::cpu || count < 8 * kRow) {
    const Value values = iota(count, device) * step;
    return op<"add">({values, first}, {}, &values);
  }
  Value values = new_array({DType::float64, {count}});
  const int64_t rows = count / kRow;
  const Value offsets = cast(iota(kRow, device), DType::float64);
  const auto write = [&](const Value& out, const Value& starts) {
    fused_into(out, along(offsets, 0, 0, out.shape.back()), {starts},
               [&](const Value& each) { return (each + starts) * step + first; });
  };
  write(reshape(along(values, 0, 0, rows * kRow), {rows, kRow}),
        reshape(iota(rows, device) * double{kRow}, {rows, 1}));
  write(along(values, 0, rows * kRow), cast(rows * kRow, DType::float64));
  return values;
}

Value filled(const Dims& shape, const Argument& value, DType dtype, Device device) {
  if (!value.traced()) return assign(new_array({dtype, shape}, device), value);
  return copy(broadcast_to(to_device(for_assignment(value, dtype, shape.size()), device), shape));
}

Value canvas(const Dims& shape, const Argument& value, const Value& values) {
  if (!values.traced()) return filled(shape, value, values.dtype, values.device);
  return broadcast_to(filled({}, value, values.dtype, values.device), shape);
}

// float32 if the only floats with a precision are float32, as they are in arithmetic.
DType range_dtype(std::initializer_list<Argument> bounds) {
  std::optional<DType> precision;
  bool has_float = false;
  for (const Argument& bound : bounds) {
    if (!is_float(bound.dtype)) continue;
    has_float = true;
    if (bound.is_number() && !bound.plain)
      precision = promote(precision.value_or(bound.dtype), bound.dtype);
  }
  return precision.value_or(has_float ? DType::float64 : DType::int64);
}

namespace {

Value empty(const Dims& shape, MaybeDType dtype, MaybeDevice device) {
  return new_array({dtype.value_or(DType::float64), shape}, device.value_or(Device::cpu));
}

Value full(const Dims& shape, const Fill& value, MaybeDType dtype, MaybeDevice device) {
  return filled(shape, value, dtype.value_or(value.dtype),
                device.value_or(value.is_number() ? Device::cpu : value.array->device));
}

template <int kValue>
Value constant(const Dims& shape, MaybeDType dtype, MaybeDevice device) {
  return full(shape, {kValue}, dtype.value_or(DType::float64), device);
}

Value empty_like(const Value& x, MaybeDType dtype, MaybeDevice device) {
  return empty(x.shape, dtype.value_or(x.dtype), device.value_or(x.device));
}

Value full_like(const Value& x, const Fill& value, MaybeDType dtype, MaybeDevice device) {
  return full(x.shape, value, dtype.value_or(x.dtype), device.value_or(x.device));
}

template <int kValue>
Value constant_like(const Value& x, MaybeDType dtype, MaybeDevice device) {
  return full_like(x, {kValue}, dtype, device);
}

Value astype(const Value& x, DType dtype, bool must_copy, MaybeDevice device) {
  if (device && *device != x.device) return astype(to_device(x, *device), dtype, must_copy, {});
  return must_copy ? cast(x, dtype) : as(x, dtype);
}

Value float_range(double first, double end, double step, DType dtype, Device device) {
  require(step != 0 && std::isfinite(first) && std::isfinite(end) && std::isfinite(step),
          "needs finite bounds and a step other than 0");
  const double count = std::max(std::ceil((end - first) / step), 0.0);
  require(count < 0x1p62, "the range is too long");
  return as(evenly_spaced(static_cast<int64_t>(count), first, step, device), dtype);
}

__int128 integer_in(const Scalar& number) {
  if (number.fits(DType::int64)) return number.as<int64_t>();
  if (number.fits(DType::uint64)) return number.as<uint64_t>();
  return static_cast<__int128>(std::clamp(number.as<double>(), -0x1p120, 0x1p120));
}

Value integer_range(__int128 first, __int128 end, __int128 step, DType dtype, Device device) {
  require(step != 0, "needs finite bounds and a step other than 0");
  const __int128 distance = step < 0 ? first - end : end - first;
  const __int128 stride = step < 0 ? -step : step;
  const __int128 count = distance <= 0 ? 0 : stride == 1 ? distance : (distance - 1) / stride + 1;
  require(count < INT64_MAX, "the range is too long");
  if (count > 0) {  // the ends must fit, and then the wrapping arithmetic between them is exact
    uint64_t element = 0;
    for (const __int128 value : {first, first + (count - 1) * step})
      integer_scalar(value).write(is_inexact(dtype) ? DType::int64 : dtype, &element);
  }
  const Value values = iota(static_cast<int64_t>(count), device);
  if (step != 1) op<"multiply">({values, static_cast<int64_t>(step)}, {}, &values);
  if (first != 0) op<"add">({values, static_cast<int64_t>(first)}, {}, &values);
  return as(values, dtype);
}

Value arange(const Number& start, const std::optional<Number>& stop, const Number& step,
             MaybeDType dtype, MaybeDevice device) {
  if (!stop) return arange({0}, start, step, dtype, device);
  constexpr const char* kUse = "a bound of a range";
  const Scalar first = read(start, kUse);
  const Scalar end = read(*stop, kUse);
  const Scalar by = read(step, kUse);
  const DType natural = range_dtype({start, *stop, step});
  const DType wanted = dtype.value_or(natural);
  const Device place = device.value_or(Device::cpu);
  if (is_float(natural))
    return float_range(first.as<double>(), end.as<double>(), by.as<double>(), wanted, place);
  return integer_range(integer_in(first), integer_in(end), integer_in(by), wanted, place);
}

}  // namespace

void add_creation(Table& table) {
  table.add<empty>("empty(shape, dtype=None, *, device=None) -> new",
                   "An array whose elements are not set; float64 by default.");
  table.add<constant<0>>("zeros(shape, dtype=None, *, device=None) -> new",
                         "An array of zeros; float64 by default.");
  table.add<constant<1>>("ones(shape, dtype=None, *, device=None) -> new",
                         "An array of ones; float64 by default.");
  table.add<full>("full(shape, fill_value, dtype=None, *, device=None) -> new",
                  "An array of one value, whose own dtype and device it has by default.");
  table.add<empty_like>("empty_like(x, /, dtype=None, *, device=None) -> new",
                        "`empty`, with the shape of `x` and by default its dtype and device.");
  table.add<constant_like<0>>(
      "zeros_like(x, /, dtype=None, *, device=None) -> new",
      "`zeros`, with the shape of `x` and by default its dtype and device.");
  table.add<constant_like<1>>("ones_like(x, /, dtype=None, *, device=None) -> new",
                              "`ones`, with the shape of `x` and by default its dtype and device.");
  table.add<full_like>("full_like(x, /, fill_value, dtype=None, *, device=None) -> new",
                       "`full`, with the shape of `x` and by default its dtype and device.");
  table.add<copy>("copy(x, /) -> new", "A new row-major array with the same values.");
  table.add<copy>("array.copy(x, /) -> same", "A new row-major array with the same values.");
  table.add<astype>(
      "astype(x, dtype, /, *, copy=True, device=None) -> same",
      "`x` converted. A float outside an integer dtype's range saturates, and NaN becomes 0.");
  table.add<arange>("arange(start, /, stop=None, step=1, *, dtype=None, device=None)",
                    "`start + i * step` for each i that stays short of `stop`, worked out in 64 "
                    "bits. A lone bound is `stop`.");
}

}  // namespace ndb::functions
