// Convolution as a matrix product whose rows are output pixels and whose terms are a window's taps
// and channels. With channels innermost, those are a few segments of the padded image.
#include "cpu/depthwise.h"
#include "cpu/drivers.h"
#include "cpu/winograd.h"
#include "ops/window.h"

namespace ndb::cpu {
namespace {

bool is_depthwise(const Dims& weights, int64_t groups) {
  return groups > 1 && weights[0] == groups && weights[1] == 1;
}

// A channels-last copy inside a border of zeros.
Held padded_copy(const View& image, const Window& window) {
  Dims shape = image.shape;
  for (int axis = 0; axis < window.rank(); ++axis)
    shape[axis + 2] += window.before[axis] + window.after[axis];
  const Array padded =
      new_array({image.dtype, shape}, dense_strides(shape, channels_last_order(shape.size())));
  View inside = padded;
  for (int axis = 0; axis < window.rank(); ++axis) {
    if (window.before[axis] == 0 && window.after[axis] == 0) continue;
    clear(inside.narrowed(axis + 2, 0, window.before[axis]));
    clear(inside.narrowed(axis + 2, window.before[axis] + window.input[axis], window.after[axis]));
    inside = inside.narrowed(axis + 2, window.before[axis], window.input[axis]);
  }
  copy_elements(image, inside);
  return Held(padded);
}

Held channels_innermost(const View& image) {
  if (image.strides[1] == 1) return Held(image);
  const Array copy =
      new_array(image.type(), dense_strides(image.shape, channels_last_order(image.rank())));
  copy_elements(image, copy);
  return Held(copy);
}

Held readable_image(const View& image, const Window& window) {
  const Dims none = Dims::filled(window.rank(), 0);
  const bool channels_touch = image.strides[1] == 1 || image.shape[1] == 1;
  const bool as_it_is = window.before == none && window.after == none && channels_touch;
  return as_it_is ? Held(image) : padded_copy(image, window);
}

using Segments = SmallVector<Segment, 32>;

void find_segments(const View& image, const Window& window, int64_t channels, Segments& segments) {
  Dims tap_strides = window.dilation;
  for (int axis = 0; axis < window.rank(); ++axis) {
    tap_strides[axis] *= window.size[axis] > 1 ? image.strides[axis + 2] : 0;
  }
  for (int64_t tap = 0; tap < window.size.product(); ++tap) {
    const int64_t offset = offset_at(tap, window.size, tap_strides);
    if (tap > 0 && segments.back().offset + segments.back().length == offset) {
      segments.back().length += channels;
    } else {
      segments.push_back({offset, channels});
    }
  }
}

}  // namespace

Array pack_convolution(const Attributes& attributes, const View& weights) {
  const int64_t groups =
      is_depthwise(weights.shape, attributes.number("groups")) ? 1 : attributes.number("groups");
  const int64_t outputs = weights.shape[0] / groups;
  const Held grouped =
      reshaped(weights, {groups, outputs, weights.shape[1], weights.shape.from(2).product()});
  Array packed = pack_panels(grouped.permuted({0, 3, 2, 1}));
  if (!attributes.has("winograd")) return packed;
  return transform_weights(attributes.number("winograd"), weights, packed);
}

void convolve(const Call& call) {
  const View& weights = call.inputs[1];
  const View& out = call.output;
  if (weights.count() == 0)
    return call.inputs.size() == 3 ? copy_elements(call.inputs[2], out.with_axis_last(1))
                                   : clear(out);

  const Dims order = channels_last_order(out.rank());
  Destination destination(out, out.shape[1]);
  destination.add({call.inputs.subspan(2)}, out.permuted(order));
  destination.add(call.epilogue, out, order);
  if (call.attributes.has("winograd")) {
    return convolve_winograd(call, channels_innermost(call.inputs[0]), destination);
  }

  const Window window(call.attributes, call.inputs[0].shape, weights.shape.from(2));
  const int64_t groups = call.attributes.number("groups");
  const Held packed = call.packed != nullptr ? Held(*call.packed)
                                             : Held(pack_convolution(call.attributes, weights));
  if (is_depthwise(weights.shape, groups))
    return convolve_depthwise(channels_innermost(call.inputs[0]), window, packed, destination);

  const Held image = readable_image(call.inputs[0], window);
  Segments segments;
  find_segments(image, window, weights.shape[1], segments);
  Product product{.dtype = out.dtype,
                  .terms = weights.shape.from(1).product(),
                  .columns = out.shape[1] / groups,
                  .left = image.data,
                  .row_shape = {out.shape[0]},
                  .row_strides = {image.strides[0]},
                  .segments = segments,
                  .right = {packed.data, 0, 0},
                  .packed = true,
                  .batch_shape = {groups},
                  .left_batch_strides = {weights.shape[1]},
                  .side_by_side = true};
  for (int axis = 0; axis < window.rank(); ++axis) {
    product.row_shape.push_back(window.output[axis]);
    product.row_strides.push_back(
        window.output[axis] > 1 ? window.stride[axis] * image.strides[axis + 2] : 0);
  }
  multiply(product, destination);
}

}  // namespace ndb::cpu
