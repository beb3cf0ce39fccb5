// Convolution as a matrix product whose rows are output pixels and whose terms are a window's taps
// and channels. With channels innermost, those are a few segments of the padded image.
#include <cmath>

#include "cpu/borders.h"
#include "cpu/depthwise.h"
#include "cpu/drivers.h"
#include "cpu/narrow_convolution.h"
#include "cpu/regions.h"
#include "cpu/sparse_product.h"
#include "cpu/winograd.h"
#include "ops/window.h"

namespace ndb::cpu {
namespace {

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

bool may_skip_zeros(const Attributes& attributes, const Dims& weights) {
  return attributes.number("groups") == 1 && weights[1] >= kFewestSparseChannels;
}

// Whether a sum of -0 gives the same result as a sum of 0.
bool hides_signs_of_zero(const Call& call) {
  const Activation& activation = call.epilogue.activation;
  if (activation.kind == Activation::Kind::relu ||
      (activation.kind == Activation::Kind::ramp && activation.low == 0))
    return true;
  if (call.inputs.size() < 3 || call.inputs[2].strides[0] != 1) return false;
  const View& bias = call.inputs[2];
  return with_float_type(bias.dtype, [&]<class T>(T) {
    return std::ranges::none_of(std::span(bias.as<T>(), bias.count()),
                                [](T each) { return each == 0 && std::signbit(each); });
  });
}

// Weights that may skip terms are packed with their sum, since one that is not finite makes NaN of
// a zero.
bool are_finite(const View& packed) {
  bool finite = false;
  with_float_type(packed.dtype,
                  [&]<class T>(T) { finite = std::isfinite(packed.as<T>()[packed.count() - 1]); });
  return finite;
}

void append_sum(const View& packed) {
  static const Op& sum = op_named("sum");
  Attributes attributes;
  attributes.set("axes", {0});
  const View weights = packed.narrowed(0, 0, packed.count() - 1);
  reduce({sum, attributes, {&weights, 1}, packed.laid_out({}, {}, weights.count())}, Reducer::sum);
}

class Convolution {
 public:
  Convolution(const Call& call, const Window& window, const View& packed)
      : call_(call),
        window_(window),
        packed_(packed),
        channels_(call.inputs[1].shape[1]),
        skips_zeros_(call.packed != nullptr &&
                     may_skip_zeros(call.attributes, call.inputs[1].shape) && are_finite(packed) &&
                     hides_signs_of_zero(call)) {}

  void run_whole() const {
    const Dims zeros = Dims::filled(window_.rank(), 0);
    const Region whole{zeros, window_.output, zeros, window_.size};
    const Destination destination(call_.output, call_.inputs.subspan(2), call_.epilogue);
    const View& image = call_.inputs[0];
    if (image.shape[1] == channels_ &&
        convolve_narrow(image, window_, packed_, call_.output.shape[1], destination))
      return;
    if (window_.before == zeros && window_.after == zeros) {
      if (image.strides[1] == 1 || image.shape[1] == 1)
        return run(image, whole, zeros, destination);
    } else if (const std::optional<Borders> borders = Borders::of(image, window_)) {
      return run(image, whole, zeros, destination, borders->window_offsets);
    }
    run(padded_copy(image, window_), whole, zeros, destination);
  }

  // Its results are no consecutive rows of the output, so they go through a temporary.
  void run_region(const View& image, const Region& region) const {
    const auto part_of = [&](const View& whole) {
      View part = whole.broadcast(call_.output.shape);
      for (int axis = 0; axis < window_.rank(); ++axis)
        part = part.narrowed(axis + 2, region.first[axis], region.count[axis]);
      return part;
    };
    const View out = part_of(call_.output);
    const Array results =
        new_array(out.type(), dense_strides(out.shape, channels_last_order(out.rank())));
    SmallVector<View, Epilogue::kMostAddends> addends;
    for (const View& addend : call_.epilogue.addends) addends.push_back(part_of(addend));
    run(image, region, window_.before,
        {results, call_.inputs.subspan(2), {addends, call_.epilogue.activation}});
    copy_elements(results, out);
  }

 private:
  using Segments = SmallVector<Segment, 32>;

  void find_segments(const View& image, const Region& region, Segments& segments) const {
    Dims tap_strides = window_.dilation;
    for (int axis = 0; axis < window_.rank(); ++axis)
      tap_strides[axis] *= region.taps[axis] > 1 ? image.strides[axis + 2] : 0;
    const Dims numbering = row_major_strides(window_.size);
    int64_t first = 0;
    for (int axis = 0; axis < window_.rank(); ++axis)
      first += region.first_tap[axis] * numbering[axis];
    for (int64_t tap = 0, next = 0; tap < region.taps.product(); ++tap) {
      const int64_t offset = offset_at(tap, region.taps, tap_strides);
      const int64_t number = first + offset_at(tap, region.taps, numbering);
      if (tap > 0 && number == next && segments.back().offset + segments.back().length == offset) {
        segments.back().length += channels_;
      } else {
        segments.push_back({offset, channels_, (number - next) * channels_});
      }
      next = number + 1;
    }
  }

  // `absent` is the padding that the image lacks before each axis.
  void run(const View& image, const Region& region, const Dims& absent,
           const Destination& destination, const int64_t* window_offsets = nullptr) const {
    const int64_t groups = call_.attributes.number("groups");
    Segments segments;
    find_segments(image, region, segments);
    Product product{.dtype = image.dtype,
                    .terms = channels_ * window_.size.product(),
                    .columns = call_.output.shape[1] / groups,
                    .left = image.data,
                    .row_shape = {image.shape[0]},
                    .row_strides = {image.strides[0]},
                    .segments = segments,
                    .right = {packed_.data, 0, 0},
                    .packed = true,
                    .batch_shape = {groups},
                    .left_batch_strides = {channels_},
                    .side_by_side = true,
                    .listed_rows = window_offsets};
    for (int axis = 0; axis < window_.rank(); ++axis) {
      const int64_t stride = image.strides[axis + 2];
      const int64_t start = region.first[axis] * window_.stride[axis] +
                            region.first_tap[axis] * window_.dilation[axis] - absent[axis];
      product.left += start * stride * size_of(image.dtype);
      product.row_shape.push_back(region.count[axis]);
      product.row_strides.push_back(region.count[axis] > 1 ? window_.stride[axis] * stride : 0);
    }
    if (!skips_zeros_ || !multiply_sparse(product, destination)) multiply(product, destination);
  }

  const Call& call_;
  const Window& window_;
  const View& packed_;
  int64_t channels_;  // of a group
  bool skips_zeros_;
};

Array pack_filters(const Attributes& attributes, const View& weights, bool with_sum) {
  const int64_t groups =
      is_depthwise(weights, attributes.number("groups")) ? 1 : attributes.number("groups");
  const int64_t outputs = weights.shape[0] / groups;
  const Held grouped =
      reshaped(weights, {groups, outputs, weights.shape[1], weights.shape.from(2).product()});
  Array packed = pack_panels(grouped.permuted({0, 3, 2, 1}), with_sum ? 1 : 0);
  if (with_sum) append_sum(packed);
  return packed;
}

}  // namespace

Array pack_convolution(const Attributes& attributes, const View& weights) {
  if (!attributes.has("winograd"))
    return pack_filters(
        attributes, weights,
        may_skip_padding(weights.shape) || may_skip_zeros(attributes, weights.shape));
  return transform_weights(attributes.number("winograd"), weights,
                           pack_filters(attributes, weights, /*with_sum=*/false));
}

void convolve(const Call& call) {
  const View& weights = call.inputs[1];
  const View& out = call.output;
  const std::span<const View> bias = call.inputs.subspan(2);
  if (weights.count() == 0)
    return bias.empty() ? clear(out) : copy_elements(bias[0], out.with_axis_last(1));
  if (call.attributes.has("winograd"))
    return convolve_winograd(call, channels_innermost(call.inputs[0]), {out, bias, call.epilogue});

  const Window window(call.attributes, call.inputs[0].shape, weights.shape.from(2));
  const int64_t groups = call.attributes.number("groups");
  const auto regions = may_skip_padding(weights.shape) && !call.attributes.has("band")
                           ? regions_of(window)
                           : std::vector<Region>();
  const Held packed = call.packed != nullptr
                          ? Held(*call.packed)
                          : Held(pack_filters(call.attributes, weights, !regions.empty()));
  if (is_depthwise(weights, groups)) {
    return convolve_depthwise(channels_innermost(call.inputs[0]), window, groups, packed,
                              {out, bias, call.epilogue});
  }
  const Convolution convolution(call, window, packed);
  if (regions.empty() || !are_finite(packed)) return convolution.run_whole();
  const Held image = channels_innermost(call.inputs[0]);
  for (const Region& region : regions) convolution.run_region(image, region);
}

}  // namespace ndb::cpu
