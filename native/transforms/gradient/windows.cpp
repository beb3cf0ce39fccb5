// The rules for convolution and pooling, and for the ops that give their gradients.
#include "transforms/gradient/rules.h"

namespace ndb::gradient {
namespace {

// The step's own, with one set to these values, or left out if there are none.
Attributes settings_with(const Site& at, std::string_view name, const Dims& values = {}) {
  Attributes all;
  for (const Attribute& entry : at.step.attributes.entries()) {
    if (entry.name.text() != name) all.set(entry.name.text(), entry.values);
  }
  if (!values.empty()) all.set(name, values);
  return all;
}

Value transposed_conv(const Site& at, V g, V weight) {
  const Dims& before = at.list("before");
  const Dims spans = full_lengths(g, weight, at.list("stride"), at.list("dilation"));
  // It is negative where no window reaches the last elements.
  Lists padding{{}, 2};
  for (int axis = 0; axis < spans.size(); ++axis)
    padding.lists.push_back({before[axis], spans[axis] - before[axis] - at.x().shape[axis + 2]});
  return conv_transpose(g, weight, nullptr, at.list("stride"), padding, at.list("dilation"),
                        at.list("groups")[0]);
}

Value of_weight(const Site& at) {
  return op<"conv_weight_gradient">({at.x(), at.g},
                                    settings_with(at, "size", at.operand(1).shape.from(2)));
}

Value of_bias(V g) { return sum(g, Dims{0} + axis_range(2, g.rank() - 2)); }

Value of_max_pool(const Site& at) {
  return op<"max_pool_gradient">({at.g, stopped(at.x()), stopped(at.y)},
                                 settings_with(at, "lengths", at.x().shape.from(2)));
}

Value of_avg_pool(const Site& at) {
  return op<"avg_pool_gradient">({at.g}, settings_with(at, "lengths", at.x().shape.from(2)));
}

// Tables with a row for each tap of a pooling and a column for each of its windows.
struct Taps {
  Taps(const Site& at, V image, V result) {
    const int rank = image.rank() - 2;
    const Dims& size = at.list("size");
    for (int axis = 0; axis < rank; ++axis) {
      const int64_t length = image.shape[axis + 2];
      const Value taps = positions_on(size[axis], axis, 2 * rank, image.device);
      const Value windows = positions_on(result.shape[axis + 2], axis, rank, image.device);
      const Value place = windows * at.list("stride")[axis] + taps * at.list("dilation")[axis] -
                          at.list("before")[axis];
      const Value inside = (place >= 0) & (place < length);
      const Value nearest = op<"clip">({place, 0, length - 1});
      pixels = axis == 0 ? nearest : pixels * length + nearest;
      real = axis == 0 ? inside : real & inside;
    }
    pixels = reshape(pixels, {size.product(), -1});
    real = reshape(real, pixels.shape);
  }

  // Shaped (samples, channels, taps, windows).
  Value of(V image) const { return take(flat(image), pixels, 2); }
  static Value flat(V image) {
    return reshape(image, image.shape.first(2) + Dims{image.shape.from(2).product()});
  }

  Value pixels;  // for a tap in the padding, any pixel
  Value real;
};

// Each window takes from its first tap that holds its result.
Value of_max_pool_gradient(const Site& at) {
  V result = at.operand(2);
  const Taps taps(at, at.g, result);
  const Value values = taps.of(stopped(at.operand(1)));
  const Value chosen =
      equal(values, indexed(Taps::flat(stopped(result)), ":, :, None")) | isnan(values);
  const int64_t count = taps.pixels.shape[0];
  const Value numbers = positions_on(count, 0, 2, at.g.device);
  const Value first = min(where(chosen & taps.real, numbers, count), Dims{2}, true);
  return reshape(sum(where(equal(numbers, first), taps.of(at.g), 0), Dims{2}), result.shape);
}

// A window that lies wholly in the padding has no mean, and gave nothing.
Value of_avg_pool_gradient(const Site& at) {
  const Attributes settings = settings_with(at, "lengths");
  const Value means = op<"avg_pool">({at.g}, settings);
  const Value units = ones(Dims{1, 1} + at.g.shape.from(2), at.g);
  return where(op<"avg_pool">({units}, settings) > 0, means, 0);
}

}  // namespace

void add_window_rules(RuleTable& t) {
  t.define("conv", Kind::product,
           {[](const Site& at) { return transposed_conv(at, at.g, at.operand(1)); }, of_weight,
            of_bias});
  t.define("conv_weight_gradient", Kind::product,
           {[](const Site& at) { return transposed_conv(at, at.operand(1), at.g); },
            [](const Site& at) { return op<"conv">({at.x(), at.g}, settings_with(at, "size")); }});
  t.define("max_pool", Kind::comparing, {of_max_pool});
  t.define("avg_pool", Kind::routing, {of_avg_pool});
  t.define("max_pool_gradient", Kind::routing, {of_max_pool_gradient, kFlat, kFlat});
  t.define("avg_pool_gradient", Kind::routing, {of_avg_pool_gradient});
}

}  // namespace ndb::gradient
