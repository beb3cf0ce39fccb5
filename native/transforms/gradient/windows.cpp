// The rules for convolution and pooling.
#include "transforms/gradient/rules.h"

namespace ndb::gradient {
namespace {

Value channels_last(V image) { return moveaxis(image, {1}, {-1}); }
Value channels_first(V image) { return moveaxis(image, {-1}, {1}); }

// The start of each spatial axis.
Value cropped(V image, const Dims& lengths) {
  Slices slices(image.shape);
  for (int axis = 0; axis < lengths.size(); ++axis) slices.take(axis + 2, 0, lengths[axis]);
  return slice(image, slices);
}

struct Convolution {
  explicit Convolution(const Site& at)
      : g(at.g),
        weight(at.operand(1)),
        stride(at.list("stride")),
        dilation(at.list("dilation")),
        before(at.list("before")),
        groups(at.list("groups")[0]) {
    // A plain 1 by 1 convolution of a strided slice, as a ResNet's shortcut, is treated as that.
    const Dims unit = Dims::filled(stride.size(), 1);
    const bool unpadded = std::ranges::max(before + at.list("after")) == 0;
    if (unpadded && weight.shape.from(2) == unit && stride != unit)
      skipped = std::exchange(stride, unit);
  }

  // On each side of each axis. It is negative where no window reaches the last elements.
  Lists padding_read(V x) const {
    const Dims spans = full_lengths(g, weight, stride, dilation);
    Lists padding{{}, 2};
    for (int axis = 0; axis < spans.size(); ++axis)
      padding.lists.push_back({before[axis], spans[axis] - before[axis] - x.shape[axis + 2]});
    return padding;
  }

  Value transposed_onto(V x) const {
    return conv_transpose(g, weight, nullptr, stride, padding_read(x), dilation, groups);
  }

  V g;
  V weight;
  Dims stride, dilation, before;
  int64_t groups;
  std::optional<Dims> skipped;  // the steps of that slice
};

Value of_image(const Site& at) {
  const Convolution conv(at);
  if (!conv.skipped) return conv.transposed_onto(at.x());
  const Dims& shape = at.x().shape;
  return channels_first(among_zeros(
      channels_last(conv.transposed_onto(at.y)), Dims::filled(shape.size(), 0),
      Dims{1} + *conv.skipped + Dims{1}, shape.first(1) + shape.from(2) + Dims{shape[1]}));
}

// A convolution too: samples and channels change places, and `g` is the window.
Value of_weight(const Site& at) {
  const Convolution conv(at);
  Value x = at.x();
  const int rank = x.rank() - 2;
  if (conv.skipped) {
    Slices slices(x.shape);
    for (int axis = 0; axis < rank; ++axis)
      slices.take(axis + 2, 0, INT64_MAX, (*conv.skipped)[axis]);
    x = slice(x, slices);
  }
  Lists padding = conv.padding_read(x);
  Dims reached;
  for (int axis = 0; axis < rank; ++axis) {
    int64_t& after = padding.lists[axis][1];
    reached.push_back(std::max<int64_t>(x.shape[axis + 2] + after, 1));
    after = std::max<int64_t>(after, 0);
  }
  x = cropped(x, reached);
  const int64_t samples = x.shape[0];
  const int64_t channels = conv.weight.shape[1];
  const Dims space = x.shape.from(2);
  const Value grouped = swapaxes(reshape(x, Dims{samples, conv.groups, channels} + space), 0, 2);
  const Value image = reshape(grouped, Dims{channels, conv.groups * samples} + space);
  const Value spread = convolve(image, swapaxes(at.g, 0, 1), nullptr,
                                {image, conv.dilation, padding, conv.stride}, conv.groups);
  return cropped(swapaxes(spread, 0, 1), conv.weight.shape.from(2));
}

Value of_bias(V g) { return sum(g, Dims{0} + axis_range(2, g.rank() - 2)); }

// Tables with a row for each tap of a pooling and a column for each of its windows.
struct Taps {
  explicit Taps(const Site& at) {
    V x = at.x();
    const int rank = x.rank() - 2;
    const Dims& size = at.list("size");
    for (int axis = 0; axis < rank; ++axis) {
      const int64_t length = x.shape[axis + 2];
      const Value taps = positions_on(size[axis], axis, 2 * rank, x.device);
      const Value windows = positions_on(at.y.shape[axis + 2], axis, rank, x.device);
      const Value place = windows * at.list("stride")[axis] + taps * at.list("dilation")[axis] -
                          at.list("before")[axis];
      const Value inside = (place >= 0) & (place < length);
      const Value counts = at.step.attributes.flag("count_padding")
                               ? place < length + at.list("after")[axis]
                               : inside;
      const Value nearest = op<"clip">({place, 0, length - 1});
      pixels = axis == 0 ? nearest : pixels * length + nearest;
      real = axis == 0 ? inside : real & inside;
      counted = axis == 0 ? counts : counted & counts;
    }
    pixels = reshape(pixels, {size.product(), -1});
    real = reshape(real, {size.product(), -1, 1});
    counted = reshape(counted, real.shape);
  }

  // Adds up (samples, taps, windows, channels) at the pixels of `x` that they came from.
  Value returned(V shares, V x) const {
    const Dims space = x.shape.from(2);
    const Value sums = ungathered(shares, {x.shape[0], space.product(), x.shape[1]}, {pixels}, 1);
    return channels_first(reshape(sums, x.shape.first(1) + space + Dims{x.shape[1]}));
  }

  Value pixels;  // for a tap in the padding, any pixel
  Value real;
  Value counted;  // by an average
};

// Shaped (samples, pixels, channels), which is how a network's images lie in memory.
Value by_pixel(V image) {
  return reshape(channels_last(image), {image.shape[0], -1, image.shape[1]});
}

// All goes to the first tap that holds the window's result.
Value of_max_pool(const Site& at) {
  const Taps taps(at);
  const Value values = take(by_pixel(stopped(at.x())), taps.pixels, 1);
  const int64_t count = taps.pixels.shape[0];
  const Value numbers = cast(positions_on(count, 0, 3, at.x().device), DType::int32);
  const Value chosen = equal(values, indexed(by_pixel(stopped(at.y)), ":, None")) | isnan(values);
  const Value first =
      where(truth(all(taps.real, {})) ? chosen : chosen & taps.real, numbers, count);
  const Value is_first = equal(numbers, min(first, Dims{1}, true));
  return taps.returned(where(is_first, indexed(by_pixel(at.g), ":, None"), 0), at.x());
}

Value of_avg_pool(const Site& at) {
  const Taps taps(at);
  const Value counts = cast(op<"maximum">({sum(taps.counted, Dims{0}), 1}), at.g.dtype);
  return taps.returned(where(taps.real, indexed(by_pixel(at.g) / counts, ":, None"), 0), at.x());
}

}  // namespace

void add_window_rules(RuleTable& t) {
  t.define("conv", Kind::product, {of_image, of_weight, of_bias});
  t.define("max_pool", Kind::comparing, {of_max_pool});
  t.define("avg_pool", Kind::routing, {of_avg_pool});
}

}  // namespace ndb::gradient
