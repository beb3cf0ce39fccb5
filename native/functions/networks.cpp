// The layers of networks. Images have the shape (samples, channels, space...).
#include "functions/functions.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

int spatial_rank(const Value& image) {
  require(image.rank() >= 3, "expected shape (samples, channels, space...), got ", image.shape);
  return image.rank() - 2;
}

// From one number for all, or one for each.
Dims per_axis(std::string_view name, const Dims& values, int count) {
  require(values.size() == 1 || values.size() == count, name, " needs one number or ", count,
          ", got ", values);
  return values.size() == 1 ? Dims::filled(count, values[0]) : values;
}

Value conv(const Value& x, const Value& weight, const Value* bias, const Dims& stride,
           const Lists& padding, const Dims& dilation, int64_t groups) {
  return convolve(x, weight, bias, {x, stride, padding, dilation}, groups);
}

// The room that one more, partial window needs, if it would start before the input ends.
Dims overhang_of(const Value& x, const Dims& size, const WindowSettings& window) {
  Dims overhang = Dims::filled(size.size(), 0);
  for (int axis = 0; axis < size.size(); ++axis) {
    const int64_t stride = window.stride[axis];
    if (stride <= 0) continue;  // the op refuses it
    const int64_t end = x.shape[axis + 2] + window.before[axis];
    const int64_t last_start =
        end + window.after[axis] - ((size[axis] - 1) * window.dilation[axis] + 1);
    const int64_t missing = (stride - last_start % stride) % stride;
    if (last_start + missing < end) overhang[axis] = missing;
  }
  return overhang;
}

Value pool(const Op& pooling, const Value& x, const Dims& given_size, const Axes& stride,
           const Lists& padding, const Dims& dilation, bool ceil_mode,
           std::optional<bool> count_padding) {
  const Dims size = per_axis("size", given_size, spatial_rank(x));
  const WindowSettings window(x, stride.value_or(size), padding, dilation);
  const std::array<Attribute, 7> all{
      {{"overhang", ceil_mode ? overhang_of(x, size, window) : Dims{}},
       {"size", size},
       {"stride", window.stride},
       {"dilation", window.dilation},
       {"before", window.before},
       {"after", window.after},
       {"count_padding", count_padding.value_or(false)}}};
  const std::span used(all.begin() + (ceil_mode ? 0 : 1), all.end() - (count_padding ? 0 : 1));
  return run(pooling, std::array{Argument(x)}, Attributes(used));
}

Value max_pool(const Value& x, const Dims& size, const Axes& stride, const Lists& padding,
               const Dims& dilation, bool ceil_mode) {
  return pool(entry<"max_pool">(), x, size, stride, padding, dilation, ceil_mode, {});
}

Value avg_pool(const Value& x, const Dims& size, const Axes& stride, const Lists& padding,
               const Dims& dilation, bool ceil_mode, bool count_padding) {
  return pool(entry<"avg_pool">(), x, size, stride, padding, dilation, ceil_mode, count_padding);
}

Value batch_norm(const Value& x, const Value& mean, const Value& variance, const Value* weight,
                 const Value* bias, const Number& eps) {
  require(x.rank() >= 2, "expected shape (samples, channels, ...), got ", x.shape);
  const auto per_channel = [&](std::string_view name, const Value& given) {
    require(given.shape == Dims{x.shape[1]}, name, " must have shape ", Dims{x.shape[1]}, ", got ",
            given.shape);
    // Float64 input must not meet a scale that was rounded to float32.
    return with_trailing_axes(x.dtype == DType::float64 ? as(given, x.dtype) : given, x.rank() - 2);
  };
  const Value spread = sqrt(per_channel("variance", variance) + eps);
  const Value scale = weight == nullptr ? 1 / spread : per_channel("weight", *weight) / spread;
  if (bias == nullptr) return op<"normalize">({x, per_channel("mean", mean), scale, 0});
  return op<"normalize">({x, per_channel("mean", mean), scale, per_channel("bias", *bias)});
}

Value layer_norm(const Value& x, const Value* weight, const Value* bias, int64_t axis,
                 const Number& eps) {
  const int first = normalize_axis(axis, x.rank());
  const Dims inner = x.shape.from(first);
  const auto flat = [&](const Value* given) {
    return given == nullptr ? Value() : ravel(broadcast_to(*given, inner));
  };
  const Value gain = flat(weight);
  const Value shift = flat(bias);
  const Value rows = reshape(x, x.shape.first(first) + Dims{inner.product()});
  return reshape(op<"layer_norm">({rows, weight == nullptr ? Argument(true) : gain,
                                   bias == nullptr ? Argument(false) : shift, eps}),
                 x.shape);
}

template <OpName kName>
Value along_axis(const Value& x, int64_t axis) {
  return op<kName>({x}, {{"axis", axis}});
}

Value suppress(const Value& boxes, const Value& scores, const Number& threshold, int64_t limit,
               const Value* classes) {
  if (classes == nullptr) return op<"suppress">({boxes, scores, threshold}, {{"limit", limit}});
  return op<"suppress">({boxes, scores, threshold, *classes}, {{"limit", limit}});
}

}  // namespace

WindowSettings::WindowSettings(const Value& image, const Dims& given_stride, const Lists& padding,
                               const Dims& given_dilation) {
  const int rank = spatial_rank(image);
  for (const Dims& given : padding.lists) {
    const Dims sides = per_axis("an axis's padding", given, 2);
    before.push_back(sides[0]);
    after.push_back(sides[1]);
  }
  stride = per_axis("stride", given_stride, rank);
  dilation = per_axis("dilation", given_dilation, rank);
  before = per_axis("padding", before, rank);
  after = per_axis("padding", after, rank);
}

Value convolve(const Value& x, const Value& weight, const Value* bias, const WindowSettings& window,
               int64_t groups) {
  const std::array<Argument, 3> operands{x, weight, bias == nullptr ? x : *bias};
  return run(entry<"conv">(), std::span(operands).first(bias == nullptr ? 2 : 3),
             {{"stride", window.stride},
              {"dilation", window.dilation},
              {"before", window.before},
              {"after", window.after},
              {"groups", groups}});
}

void add_networks(Table& table) {
  table.add<conv>(
      "conv(x, weight, bias=None, *, stride=1, padding=0, dilation=1, groups=1)",
      "Convolution as networks use it (cross-correlation), over any number of spatial axes.\n\n"
      "`x` has shape (samples, channels, space...), and `weight` (output channels, input channels "
      "/ groups, window...). A setting is one number for all spatial axes, or one for each. "
      "Padding is zeros, and an axis may have a pair: before and after.");
  table.add<max_pool>("max_pool(x, size, *, stride=None, padding=0, dilation=1, ceil_mode=False)",
                      "The largest value of each window. The stride defaults to the size.\n\n"
                      "`ceil_mode` keeps a last window that runs past the end.");
  table.add<avg_pool>(
      "avg_pool(x, size, *, stride=None, padding=0, dilation=1, ceil_mode=False, "
      "count_padding=True)",
      "The mean of each window, with the settings of `max_pool`.\n\n"
      "Padding counts as zeros unless `count_padding` is false. What `ceil_mode` adds never "
      "counts.");
  table.add<batch_norm>(
      "batch_norm(x, mean, variance, weight=None, bias=None, *, eps=1e-05)",
      "`(x - mean) / sqrt(variance + eps) * weight + bias`, with one of each for every channel.");
  table.add<layer_norm>(
      "layer_norm(x, weight=None, bias=None, *, axis=-1, eps=1e-05)",
      "`(x - mean) / sqrt(variance + eps) * weight + bias`, over the axes from `axis` on.");
  table.add<along_axis<"softmax">>("softmax(x, /, axis=-1)",
                                   "`exp(x)` divided by its sum along an axis, without overflow.");
  table.add<along_axis<"log_softmax">>(
      "log_softmax(x, /, axis=-1)",
      "The logarithm of `softmax`, accurate where that would round to 0 or 1.");
  table.add<suppress>(
      "suppress(boxes, scores, iou_threshold, *, limit, classes=None)",
      "The positions of the boxes that non-maximum suppression keeps, best first, padded with "
      "-1.\n\n"
      "`boxes` has shape (..., N, 4), with the low corner first, `scores` (..., N), and the result "
      "(..., limit). A box is dropped if its intersection over union with a better one that was "
      "kept, of the same class if `classes` is given, is above the threshold. Ties go to the lower "
      "position. A score of minus infinity or NaN rules its box out.");
}

}  // namespace ndb::functions
