// Matrix products, convolution and pooling.
#include "ops/rules.h"
#include "ops/window.h"

namespace ndb {
namespace {

// Keeps products of two settings far from overflow.
constexpr int64_t kLargestSetting = int64_t{1} << 24;

int spatial_rank(const Dims& image_shape) {
  require(image_shape.size() >= 3, "needs an input of shape (samples, channels, space...), got ",
          image_shape);
  return image_shape.size() - 2;
}

// Stacks of matrices. A vector is a row on the left and a column on the right. With
// `interleaved`, each sum has the order that it has in the product of a matrix and a vector.
Type matmul_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const Dims& a = operands[0].shape;
  const Dims& b = operands[1].shape;
  require(!a.empty() && !b.empty() && a.back() == b[std::max(b.size() - 2, 0)],
          "the inner lengths of shapes ", a, " and ", b, " differ");
  require(!attributes.flag("interleaved") || (a.size() > 1 && b.size() > 1),
          "an interleaved product needs matrices, got shapes ", a, " and ", b);
  Dims shape =
      broadcast_shapes(a.first(std::max(a.size() - 2, 0)), b.first(std::max(b.size() - 2, 0)));
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  return {read_all_as(operands, common_dtype(operands)), shape};
}

// Weights are (output channels, input channels / groups, window...); a bias is optional.
Type conv_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const Dims& image = operands[0].shape;
  const Dims& weights = operands[1].shape;
  require(weights.size() == spatial_rank(image) + 2, "an input of shape ", image,
          " needs weights with ", image.size(), " axes, got shape ", weights);
  const int64_t groups = attributes.list("groups", 1, 1, kLargestSetting)[0];
  require(image[1] % groups == 0 && image[1] / groups == weights[1], "the input has ", image[1],
          " channels, but weights of shape ", weights, " take ", weights[1], " in each of ", groups,
          " groups");
  require(weights[0] % groups == 0, weights[0], " output channels do not divide into ", groups,
          " groups");
  if (operands.size() == 3) {
    require(operands[2].shape == Dims{weights[0]}, "the bias must have shape ", Dims{weights[0]},
            ", got ", operands[2].shape);
  }
  return {read_all_as(operands, as_float(common_dtype(operands))),
          Window(attributes, image, weights.from(2)).result_shape(image[0], weights[0])};
}

Type pool_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const Dims& image = operands[0].shape;
  const Dims& size = attributes.list("size", spatial_rank(image), 1, kLargestSetting);
  attributes.flag("count_padding");
  return {read_all_as(operands, as_float(operands[0].dtype)),
          Window(attributes, image, size).result_shape(image[0], image[1])};
}

// From a convolution's image and the gradient of its result.
Type weight_gradient_rule(const Op& /*op*/, const Attributes& attributes,
                          std::span<Operand> operands) {
  const Dims& image = operands[0].shape;
  const Dims& gradient = operands[1].shape;
  const Dims& size = attributes.list("size", spatial_rank(image), 1, kLargestSetting);
  const int64_t groups = attributes.list("groups", 1, 1, kLargestSetting)[0];
  require(gradient.size() == image.size() &&
              gradient == Window(attributes, image, size).result_shape(image[0], gradient[1]) &&
              image[1] % groups == 0 && gradient[1] % groups == 0,
          "this convolution of shape ", image, " in ", groups, " groups cannot give ", gradient);
  return {read_all_as(operands, as_float(common_dtype(operands))),
          Dims{gradient[1], image[1] / groups} + size};
}

// From the gradient of a pooling's result, and for a maximum also its image and that result.
Type pool_gradient_rule(const Op& /*op*/, const Attributes& attributes,
                        std::span<Operand> operands) {
  const Dims& gradient = operands[0].shape;
  const int rank = spatial_rank(gradient);
  const Dims image = gradient.first(2) + attributes.list("lengths", rank, 0, INT64_MAX);
  check_shape(image);
  attributes.flag("count_padding");
  const Window window(attributes, image, attributes.list("size", rank, 1, kLargestSetting));
  require(gradient.from(2) == window.output, "this pooling of shape ", image, " cannot give ",
          gradient);
  require(operands.size() == 1 || (operands[1].shape == image && operands[2].shape == gradient),
          "the image must have shape ", image, " and its result ", gradient);
  return {read_all_as(operands, as_float(common_dtype(operands))), image};
}

// The multiply-adds, and a padded copy of the image.
double work_of_conv(const Attributes& attributes, Dims padded, const Dims& weights,
                    const Dims& result) {
  const Window window(attributes, padded, weights.from(2));
  for (int axis = 0; axis < window.rank(); ++axis)
    padded[axis + 2] += window.before[axis] + window.after[axis];
  return count_of(result) * count_of(weights.from(1)) + count_of(padded);
}

double conv_work(const CallTypes& call) {
  return work_of_conv(call.attributes, call.shape(0), call.shape(1), call.result);
}

double weight_gradient_work(const CallTypes& call) {
  return work_of_conv(call.attributes, call.shape(0), call.result, call.shape(1));
}

// Windows are clipped to the image.
double work_of_pool(const Attributes& attributes, const Dims& image, const Dims& result) {
  Dims taps = attributes.list("size");
  for (int axis = 0; axis < taps.size(); ++axis)
    taps[axis] = std::clamp<int64_t>(image[axis + 2], 1, taps[axis]);
  return count_of(result) * count_of(taps);
}

double pool_work(const CallTypes& call) {
  return work_of_pool(call.attributes, call.shape(0), call.result);
}

double pool_gradient_work(const CallTypes& call) {
  return work_of_pool(call.attributes, call.result, call.shape(0));
}

int follow_first_axis(Samples& at) { return at.axis == 0 ? 0 : kMixed; }

int follow_window(Samples& at) { return at.operand == 0 && at.axis == 0 ? 0 : kMixed; }

}  // namespace

double matmul_work(const CallTypes& call) {
  return count_of(call.result) * static_cast<double>(call.shape(0).back());
}

int follow_matmul(Samples& at) {
  if (at.operand >= 2) return follow_broadcast(at);  // gemm's addend
  const int rank = at.shape(at.operand).size();
  if (at.axis == std::max(rank - 1 - at.operand, 0)) return kMixed;
  // Against a vector, the summed axis just goes.
  return at.shape(1 - at.operand).size() == 1 ? std::min(at.axis, rank - 2) : follow_broadcast(at);
}

Window::Window(const Attributes& attributes, const Dims& image_shape, const Dims& window_size)
    : size(window_size),
      stride(attributes.list("stride", rank(), 1, kLargestSetting)),
      dilation(attributes.list("dilation", rank(), 1, kLargestSetting)),
      before(attributes.list("before", rank(), 0, kLargestSetting)),
      after(attributes.list("after", rank(), 0, kLargestSetting)),
      input(image_shape.from(2)) {
  const Dims overhang = attributes.has("overhang")
                            ? attributes.list("overhang", rank(), 0, kLargestSetting)
                            : Dims::filled(rank(), 0);
  check_shape(size);
  Dims padded = image_shape;
  for (int axis = 0; axis < rank(); ++axis) {
    require(size[axis] >= 1 && size[axis] <= kLargestSetting,
            "the window's lengths must be from 1 to ", kLargestSetting, ", got ", size);
    const int64_t span = (size[axis] - 1) * dilation[axis] + 1;
    const int64_t room = padded[axis + 2] += before[axis] + after[axis] + overhang[axis];
    require(span <= room, "a window spanning ", span, " does not fit an axis of length ",
            input[axis], ", or ", room, " with padding");
    output.push_back((room - span) / stride[axis] + 1);
  }
  check_shape(padded);
}

Dims Window::result_shape(int64_t samples, int64_t channels) const {
  Dims shape{samples, channels};
  for (const int64_t length : output) shape.push_back(length);
  return shape;
}

std::vector<Op> network_ops() {
  return {
      Op("matmul", {2, 2}, "interleaved", matmul_rule, kNoIndices, matmul_work, follow_matmul,
         {.product = ProductKind::matrix}),
      Op("conv", {2, 3}, "stride dilation before after groups", conv_rule, kNoIndices, conv_work,
         follow_window, {.layout = Layout::channels_last, .product = ProductKind::convolution}),
      Op("max_pool", {1, 1}, "size stride dilation before after overhang", pool_rule, kNoIndices,
         pool_work, follow_window, {.layout = Layout::channels_last}),
      Op("avg_pool", {1, 1}, "size stride dilation before after overhang count_padding", pool_rule,
         kNoIndices, pool_work, follow_window, {.layout = Layout::channels_last}),
      Op("conv_weight_gradient", {2, 2}, "size stride dilation before after groups",
         weight_gradient_rule, kNoIndices, weight_gradient_work, mixes_samples),
      Op("max_pool_gradient", {3, 3}, "lengths size stride dilation before after overhang",
         pool_gradient_rule, kNoIndices, pool_gradient_work, follow_first_axis,
         {.layout = Layout::channels_last}),
      Op("avg_pool_gradient", {1, 1},
         "lengths size stride dilation before after overhang count_padding", pool_gradient_rule,
         kNoIndices, pool_gradient_work, follow_first_axis, {.layout = Layout::channels_last}),
  };
}

}  // namespace ndb
