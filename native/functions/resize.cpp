// ONNX's Resize, one axis after another.
//
// A source coordinate is an exact numerator over an exact denominator, so that no rounding picks
// the wrong neighbour and float64 gets weights of its own precision.
#include <cmath>

#include "core/words.h"
#include "functions/functions.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

// A feature map has its channels innermost, so whole pixels can be taken. A picture may not.
constexpr int64_t kFewestChannels = 8;
constexpr int64_t kShortPixel = 64;

enum class Mode : uint8_t { nearest, linear, cubic };
enum class Policy : uint8_t { stretch, not_larger, not_smaller };
enum class Rounding : uint8_t { prefer_floor, prefer_ceil, floor, ceil, ceil_if_shrinking };
enum class Coordinates : uint8_t {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  tf_half_pixel_for_nn,
  align_corners,
  asymmetric,
  tf_crop_and_resize,
};

struct Axis {
  int64_t length = 0;
  int64_t count = 0;         // its new length
  double to = 1, from = 1;   // the scale is their quotient
  double low = 0, high = 1;  // the region that is read

  bool is_cropped() const { return low != 0 || high != 1; }
  bool is_kept() const { return count == length && (count == 0 || (to == from && !is_cropped())); }
};

std::vector<double> reals_in(const Value* given) {
  if (given == nullptr) return {};
  require(given->count() <= 2 * kMaxRank, "there are ", given->count(), " scales or bounds");
  std::vector<double> reals;
  reals.reserve(given->count());
  for (int64_t position = 0; position < given->count(); ++position)
    reals.push_back(read(at(ravel(*given), 0, position), "a scale or a bound").as<double>());
  return reals;
}

int64_t new_length(double whole) {
  require(whole < 0x1p62, "a new length is too large");
  return static_cast<int64_t>(whole);
}

void scale_by(std::span<Axis> axes, const std::vector<double>& scales) {
  for (size_t at = 0; at < axes.size(); ++at) {
    Axis& axis = axes[at];
    require(scales[at] > 0 || (scales[at] == 0 && axis.length == 0),
            "it needs positive scales or sizes, got ", std::to_string(scales[at]));
    axis.to = scales[at];
    // The product is rounded as exporters expect: 10 times the float32 nearest 0.7 is 7.
    axis.count = new_length(static_cast<float>(static_cast<double>(axis.length) * axis.to));
  }
}

void scale_to(std::span<Axis> axes, const Dims& sizes, Policy policy) {
  for (int at = 0; at < sizes.size(); ++at) {
    Axis& axis = axes[at];
    // An empty batch stays empty.
    require(axis.length == 0 ? sizes[at] == 0 : sizes[at] > 0,
            "it needs positive scales or sizes, got ", sizes[at], " for a length of ", axis.length);
    axis.count = sizes[at];
    axis.to = static_cast<double>(std::max<int64_t>(axis.count, 1));
    axis.from = static_cast<double>(std::max<int64_t>(axis.length, 1));
  }
  if (policy == Policy::stretch) return;
  const auto [least, most] =
      std::ranges::minmax(axes, {}, [](const Axis& axis) { return axis.to / axis.from; });
  const Axis& common = policy == Policy::not_larger ? least : most;
  for (Axis& axis : axes) {
    axis.to = common.to;
    axis.from = common.from;
    axis.count = new_length(static_cast<double>(axis.length) * axis.to / axis.from + 0.5);
  }
}

// Where in the input each output position lies.
Value sources_of(const Axis& axis, Coordinates places) {
  const auto length = static_cast<double>(axis.length);
  const auto count = static_cast<double>(axis.count);
  double first = axis.from - axis.to;
  double step = 2 * axis.from;
  double unit = 2 * axis.to;
  if (places == Coordinates::align_corners || places == Coordinates::tf_crop_and_resize) {
    const double low = axis.low * (length - 1);
    const double high = axis.high * (length - 1);
    const double only = places == Coordinates::align_corners ? low : (low + high) / 2;
    first = count > 1 ? low * (count - 1) : only;
    step = high - low;
    unit = std::max(count - 1, 1.0);
  } else if (places == Coordinates::asymmetric ||
             (places == Coordinates::pytorch_half_pixel && count == 1)) {
    first = 0;
  } else if (places == Coordinates::tf_half_pixel_for_nn) {
    first = axis.from;
  } else if (places == Coordinates::half_pixel_symmetric) {
    first += length * axis.to - count * axis.from;
  }
  return (cast(iota(axis.count, Device::cpu), DType::float64) * step + first) / unit;
}

Value within(const Value& positions, const Axis& axis) {
  return op<"minimum">({op<"maximum">({positions, 0}), axis.length - 1});
}

Value nearest(const Value& sources, const Axis& axis, Coordinates places, Rounding rounding) {
  if (rounding == Rounding::ceil_if_shrinking)
    rounding = axis.to < axis.from ? Rounding::ceil : Rounding::floor;
  // A scale such as a third is rounded in the file, and 1 / scale falls just short of 3. Exporters
  // count on float32 to round such quotients back.
  const double offset = places <= Coordinates::tf_half_pixel_for_nn ? 0.5 : 0;
  Value near = cast(cast(sources + offset, DType::float32), DType::float64) - offset;
  if (rounding == Rounding::prefer_floor) near = near - 0.5;
  if (rounding == Rounding::prefer_ceil) near = near + 0.5;
  const bool up = rounding == Rounding::prefer_floor || rounding == Rounding::ceil;
  return cast(within(up ? op<"ceil">({near}) : op<"floor">({near}), axis), DType::int64);
}

struct Filter {
  Mode mode;
  double cubic;  // its coefficient
  bool antialias;
  bool exclude_outside;

  Value weights_at(const Value& distance) const {
    if (mode == Mode::linear) return op<"maximum">({1 - distance, 0});
    const Value inner = (distance * (cubic + 2) - (cubic + 3)) * distance * distance + 1;
    const Value outer = (((distance - 5) * distance + 8) * distance - 4) * cubic;
    return where(distance <= 1, inner, where(distance < 2, outer, 0));
  }

  Value apply(const Value& x, int64_t position, const Axis& axis, const Value& sources) const {
    // It widens to smooth what is shrunk.
    const double width = antialias && axis.count > 0 ? std::max(axis.from / axis.to, 1.0) : 1;
    const int64_t reach = new_length(std::ceil((mode == Mode::linear ? 1 : 2) * width));
    const Value offsets = with_trailing_axes(iota(2 * reach, Device::cpu) + (1 - reach), 1);
    const Value taps = op<"floor">({sources}) + offsets;
    const Value inside = within(taps, axis);
    Value weights = weights_at(abs(taps - sources) / width);
    if (exclude_outside) weights = where(equal(inside, taps), weights, 0);
    if (exclude_outside || width > 1) weights = weights / sum(weights, Dims{0});
    weights = with_trailing_axes(build::as(weights, x.dtype), x.rank() - 1 - position);
    // A weight for each channel of a short pixel lets a whole line be one run.
    if (position == x.rank() - 2 && x.shape.back() < kShortPixel)
      weights = weights * filled({x.shape.back()}, 1, x.dtype, weights.device);
    const Value indices = cast(inside, DType::int64);
    const auto term = [&](int64_t tap) {
      return take(x, at(indices, 0, tap), position) * at(weights, 0, tap);
    };
    Value total = term(0);
    for (int64_t tap = 1; tap < 2 * reach; ++tap) total = total + term(tap);
    return total;
  }
};

std::vector<Axis> axes_of(const Value& x, const Axes& given, const std::vector<double>& scales,
                          const Dims& sizes, const std::vector<double>& roi, Policy policy) {
  const Dims chosen = given.value_or(axis_range(0, x.rank()));
  normalize_axes(chosen, x.rank());
  std::vector<Axis> listed;
  for (const int64_t axis : chosen) listed.push_back({x.shape[normalize_axis(axis, x.rank())]});
  const int64_t count = sizes.size() > 0 ? sizes.size() : std::ssize(scales);
  require(count == chosen.size(), "it needs ", chosen.size(), " positive scales or sizes, got ",
          count);
  require(roi.empty() || std::ssize(roi) == 2 * count, count, " axes need ", 2 * count,
          " bounds, got ", roi.size());
  if (sizes.size() > 0) {
    scale_to(listed, sizes, policy);
  } else {
    scale_by(listed, scales);
  }
  std::vector<Axis> all(x.rank());
  for (int at = 0; at < count; ++at) {
    Axis& axis = all[normalize_axis(chosen[at], x.rank())] = listed[at];
    if (!roi.empty()) std::tie(axis.low, axis.high) = std::pair(roi[at], roi[at + count]);
  }
  return all;
}

Value resize(const Value& x, const Value* scales, const Dims& sizes, const Axes& axes,
             const Value* roi, std::string_view method, double cubic, bool antialias,
             bool exclude_outside, double outside) {
  const std::string_view mode = take_until(method, ' ');
  const std::string_view coordinates = take_until(method, ' ');
  const std::string_view rounding = take_until(method, ' ');
  const std::string_view policy = method;
  const Filter filter{static_cast<Mode>(choice("mode", mode, {"nearest", "linear", "cubic"})),
                      cubic, antialias, exclude_outside};
  const auto places = static_cast<Coordinates>(
      choice("coordinates", coordinates,
             {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn",
              "align_corners", "asymmetric", "tf_crop_and_resize"}));
  const auto rounds = static_cast<Rounding>(
      choice("rounding", rounding,
             {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "ceil_if_shrinking"}));
  std::vector<Axis> all = axes_of(
      x, axes, reals_in(sizes.size() > 0 ? nullptr : scales), sizes,
      reals_in(places == Coordinates::tf_crop_and_resize ? roi : nullptr),
      static_cast<Policy>(choice("policy", policy, {"stretch", "not_larger", "not_smaller"})));

  Value y = filter.mode == Mode::nearest ? x : as_floats(x);
  const bool by_pixel = x.rank() > 3 && all[1].is_kept() && x.shape[1] >= kFewestChannels;
  if (by_pixel) {
    y = moveaxis(y, {1}, {-1});
    std::rotate(all.begin() + 1, all.begin() + 2, all.end());
  }
  Values beyond;
  for (int position = 0; position < x.rank(); ++position) {
    const Axis& axis = all[position];
    if (axis.is_kept()) continue;
    const Value sources = sources_of(axis, places);
    y = filter.mode == Mode::nearest ? take(y, nearest(sources, axis, places, rounds), position)
                                     : filter.apply(y, position, axis, sources);
    if (axis.is_cropped())
      beyond.push_back(
          with_trailing_axes((sources < 0) | (sources > axis.length - 1), x.rank() - 1 - position));
  }
  for (const Value& mask : beyond) y = where(mask, cast(outside, y.dtype), y);
  if (by_pixel) y = moveaxis(y, {-1}, {1});
  return y.dtype == x.dtype ? y : cast(op<"round">({y}), x.dtype);
}

}  // namespace

void add_resize(Table& table) {
  table.add<resize>(
      "internal.resize(x, scales, sizes, axes, roi, method, cubic, antialias, exclude_outside, "
      "outside)",
      "ONNX's Resize: to `sizes`, or by `scales` if there are none.\n\n"
      "`method` is four words: the mode, the coordinates, the rounding and the aspect ratio's "
      "policy.");
}

}  // namespace ndb::functions
