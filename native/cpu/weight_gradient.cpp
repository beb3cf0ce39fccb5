// The gradient of a convolution's weights, as a long product. Its rows are a window's taps and
// channels, and its terms are the output's pixels, sample after sample, as they lie in memory.
#include "core/host_memory.h"
#include "cpu/drivers.h"
#include "cpu/long_product.h"
#include "ops/window.h"

namespace ndb::cpu {
namespace {

// Channels-last, inside a border of zeros as far as the windows reach.
Held readable_image(const View& image, const Window& window) {
  const int64_t size = size_of(image.dtype);
  Dims shape = image.shape;
  for (int axis = 0; axis < window.rank(); ++axis) {
    const int64_t reach = (window.output[axis] - 1) * window.stride[axis] +
                          (window.size[axis] - 1) * window.dilation[axis] + 1;
    shape[axis + 2] = std::max(reach, window.before[axis] + window.input[axis]);
  }
  const auto suits = [&](int64_t pixel) {
    return spreads_in_cache(pixel * window.stride.back() * size);
  };
  if (shape == image.shape && (image.strides[1] == 1 || shape[1] == 1) &&
      suits(image.strides.back()))
    return Held(image);

  if (!suits(shape[1])) shape[1] += kAlignment / size;
  const Array padded =
      new_array({image.dtype, shape}, dense_strides(shape, channels_last_order(shape.size())));
  View inside = padded.narrowed(1, 0, image.shape[1]);
  for (int axis = 0; axis < window.rank(); ++axis) {
    const int64_t end = window.before[axis] + window.input[axis];
    clear(inside.narrowed(axis + 2, 0, window.before[axis]));
    clear(inside.narrowed(axis + 2, end, shape[axis + 2] - end));
    inside = inside.narrowed(axis + 2, window.before[axis], window.input[axis]);
  }
  copy_elements(image, inside);
  return Held(padded);
}

// One for each line of windows, unless it continues the line before.
std::vector<Segment> segments_of(const View& image, const Window& window, int64_t step) {
  Dims lines{image.shape[0]};
  Dims strides{image.strides[0]};
  for (int axis = 0; axis + 1 < window.rank(); ++axis) {
    lines.push_back(window.output[axis]);
    strides.push_back(window.stride[axis] * image.strides[axis + 2]);
  }
  std::vector<Segment> segments;
  for (int64_t line = 0, count = lines.product(); line < count; ++line) {
    const int64_t offset = offset_at(line, lines, strides);
    if (line == 0 || segments.back().offset + segments.back().length * step != offset)
      segments.push_back({offset, 0});
    segments.back().length += window.output.back();
  }
  return segments;
}

}  // namespace

void conv_weight_gradient(const Call& call) {
  const View& out = call.output;
  if (call.inputs[1].count() == 0) return clear(out);
  const Window window(call.attributes, call.inputs[0].shape, out.shape.from(2));
  const Held image = readable_image(call.inputs[0], window);
  const Held gradient = row_major(call.inputs[1].with_axis_last(1));
  const int64_t groups = call.attributes.number("groups");
  const int64_t outputs = out.shape[0];
  const int64_t channels = out.shape[1];
  const int64_t step = window.stride.back() * image.strides.back();
  const std::vector<Segment> segments = segments_of(image, window, step);
  Product product{.dtype = out.dtype,
                  .terms = gradient.count() / outputs,
                  .columns = outputs,
                  .left = image.data,
                  .row_shape = window.size + Dims{channels},
                  .row_strides = image.strides.from(2) + Dims{1},
                  .segments = segments,
                  .right = {gradient.data, outputs, 1},
                  .term_step = step};
  for (int axis = 0; axis < window.rank(); ++axis)
    product.row_strides[axis] *= window.size[axis] > 1 ? window.dilation[axis] : 0;

  const View by_tap = out.with_axis_last(1).with_axis_last(0);
  const Array sums = new_array(by_tap.type());
  const Destination destination(sums, outputs);
  if (channels == 1 && outputs == groups) {
    multiply_long_by_lanes(product, destination);
  } else {
    product.columns = outputs / groups;
    product.batch_shape = {groups};
    product.left_batch_strides = {channels};
    product.right_batch_strides = {product.columns};
    product.side_by_side = true;
    multiply_long(product, destination);
  }
  copy_elements(sums, by_tap);
}

}  // namespace ndb::cpu
