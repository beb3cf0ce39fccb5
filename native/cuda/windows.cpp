// Convolution and pooling, with channels innermost. A convolution is one cuBLAS product, of the
// image itself or of its unfolded windows, and then one chain for its epilogue.
#include "cuda/expression.h"
#include "ops/window.h"

namespace ndb::cuda {
namespace {

// Of unfolded windows at one time. Less makes for more, and smaller, products.
constexpr int64_t kMostUnfoldedBytes = int64_t{128} << 20;
// With fewer channels in a group, as in a depthwise layer, its product is too thin for cuBLAS.
constexpr int64_t kFewestGroupChannels = 8;

void check_rank(const Call& call) {
  if (call.output.rank() - 2 > Windows::kAxes) {
    fail(NDB_DEVICE_ERROR, call.op.name, " has no GPU kernel for more than ", Windows::kAxes,
         " spatial axes; move its operands to the CPU");
  }
}

// As (samples, space..., channels).
Held channels_innermost(const Call& call) {
  check_rank(call);
  const View image = call.inputs[0].with_axis_last(1);
  return image.strides.back() == 1 || image.shape.back() == 1 ? Held(image) : row_major(image);
}

Windows windows_of(const View& image, const Window& window) {
  Windows windows{image.data, image.strides[0], {}, image.dtype};
  const int missing = Windows::kAxes - window.rank();
  std::fill_n(windows.axes, missing, Windows::Axis{{}, {}, 1, 1, 1, 0, 0, 0});
  for (int axis = 0; axis < window.rank(); ++axis) {
    windows.axes[missing + axis] = {Divisor(window.size[axis]), Divisor(window.output[axis]),
                                    window.input[axis],         window.stride[axis],
                                    window.dilation[axis],      window.before[axis],
                                    window.after[axis],         image.strides[axis + 1]};
  }
  return windows;
}

// The widest unit in which a group's channels can be moved.
int word_bytes(const View& image, int64_t group_channels) {
  constexpr int kWidest = 16;
  const int64_t size = size_of(image.dtype);
  auto offsets = reinterpret_cast<uintptr_t>(image.data) | group_channels * size;
  for (int axis = 0; axis + 1 < image.rank(); ++axis) {
    if (image.shape[axis] > 1) offsets |= image.strides[axis] * size;
  }
  return offsets % kWidest == 0 ? kWidest : static_cast<int>(size);
}

class Convolution {
 public:
  Convolution(Gpu& gpu, const Call& call, const Window& window)
      : gpu_(gpu),
        out_(call.output),
        window_(window),
        image_(channels_innermost(call)),
        weights_(call.packed != nullptr ? Held(*call.packed)
                                        : Held(pack_convolution(call.inputs[1]))),
        groups_(call.attributes.number("groups")),
        channels_(call.inputs[1].shape[1]),
        filters_(out_.shape[1]),
        terms_(channels_ * window_.size.product()) {}

  void run() const {
    const int64_t rows = out_.count() / filters_;
    if (groups_ > 1 && channels_ < kFewestGroupChannels) {
      return gpu_.submit(ConvolveJob{windows_of(image_, window_), weights_.data, out_.data,
                                     out_.count(), Divisor(filters_), Divisor(filters_ / groups_),
                                     channels_});
    }
    if (is_pointwise()) return multiply(image_.data, 0, rows);

    const int64_t row_bytes = groups_ * terms_ * size_of(out_.dtype);
    const int64_t at_once = std::clamp<int64_t>(kMostUnfoldedBytes / row_bytes, 1, rows);
    const Array unfolded = gpu_.new_array(DType::uint8, {at_once, row_bytes});
    const int word = word_bytes(image_, channels_);
    for (int64_t first = 0; first < rows; first += at_once) {
      const int64_t count = std::min(at_once, rows - first);
      gpu_.submit(UnfoldJob{windows_of(image_, window_), unfolded.data, first,
                            count * row_bytes / word, Divisor(groups_),
                            Divisor(channels_ * size_of(out_.dtype) / word), word});
      multiply(unfolded.data, first, count);
    }
  }

 private:
  // Whether the image already is its unfolded windows.
  bool is_pointwise() const {
    return window_.size.product() == 1 && window_.output == window_.input &&
           window_.stride.product() == 1 && std::ranges::max(window_.before) == 0 &&
           image_.is_row_major();
  }

  // The groups are a stack, whose matrices lie side by side in all three arrays.
  void multiply(std::byte* unfolded, int64_t first, int64_t rows) const {
    const int64_t columns = filters_ / groups_;
    gpu_.submit(ProductJob{{unfolded, groups_ * terms_, terms_, false},
                           {weights_.data, filters_, columns, false},
                           {out_.at(first * filters_), filters_, columns, false},
                           rows,
                           columns,
                           terms_,
                           groups_,
                           out_.dtype});
  }

  Gpu& gpu_;
  const View& out_;
  const Window& window_;
  Held image_;
  Held weights_;
  int64_t groups_;
  int64_t channels_;  // in a group
  int64_t filters_;
  int64_t terms_;
};

void finish(Gpu& gpu, const Call& call) {
  const View& out = call.output;
  Expression chain;
  const auto with = [&](std::string_view op, Expression::Value a, Expression::Value b) {
    return chain.apply(op, out.dtype, {a, b});
  };
  const auto number = [&](double value) { return chain.number(value, out.dtype); };
  Expression::Value x = chain.input(out);
  if (call.inputs.size() == 3) {
    View bias = call.inputs[2];
    while (bias.rank() < out.rank() - 1) {
      bias.shape.push_back(1);
      bias.strides.push_back(0);
    }
    x = with("add", x, chain.input(bias));
  }
  for (const View& addend : call.epilogue.addends) x = with("add", x, chain.input(addend));

  using Kind = Activation::Kind;
  const Activation& activation = call.epilogue.activation;
  if (activation.kind == Kind::relu) with("maximum", x, number(0));
  if (activation.kind == Kind::silu) with("multiply", x, chain.apply("sigmoid", out.dtype, {x}));
  if (activation.kind == Kind::ramp || activation.kind == Kind::gate) {
    const auto line =
        with("add", with("multiply", x, number(activation.scale)), number(activation.shift));
    const auto ramp =
        chain.apply("clip", out.dtype, {line, number(activation.low), number(activation.high)});
    if (activation.kind == Kind::gate) with("multiply", x, ramp);
  }
  chain.write_to(gpu, out);
}

}  // namespace

// As (window..., channels, filters).
Array pack_convolution(const View& weights) {
  return copy_of(weights.with_axis_last(1).with_axis_last(0), weights.dtype);
}

void convolve(Gpu& gpu, const Call& call) {
  const Window window(call.attributes, call.inputs[0].shape, call.inputs[1].shape.from(2));
  call.inputs[1].count() == 0 ? clear(call.output) : Convolution(gpu, call, window).run();
  finish(gpu, call);
}

// A convolution too: samples and channels change places, and the gradient is the window.
void conv_weight_gradient(Gpu& gpu, const Call& call) {
  const View& x = call.inputs[0];
  const View& out = call.output;
  if (x.count() == 0) return clear(out);
  Window window(call.attributes, x.shape, out.shape.from(2));
  std::swap(window.size, window.output);
  std::swap(window.stride, window.dilation);
  const auto swapped = [](View view, int axis) {
    std::swap(view.shape[0], view.shape[axis]);
    std::swap(view.strides[0], view.strides[axis]);
    return view;
  };
  const int64_t groups = call.attributes.number("groups");
  const Held grouped = reshaped(x, Dims{x.shape[0], groups, out.shape[1]} + window.input);
  const Held image =
      reshaped(swapped(grouped, 2), Dims{out.shape[1], groups * x.shape[0]} + window.input);
  const View target = swapped(out, 1);
  const Array sums = new_array(
      target.type(), dense_strides(target.shape, channels_last_order(out.rank())), out.device);
  const std::array<View, 2> inputs{image, swapped(call.inputs[1], 1)};
  Convolution(gpu, {call.op, call.attributes, inputs, sums}, window).run();
  copy_elements(sums, target);
}

void pool(Gpu& gpu, const Call& call, bool averages) {
  const View& out = call.output;
  const Window window(call.attributes, call.inputs[0].shape, call.attributes.list("size"));
  const Held image = channels_innermost(call);
  gpu.submit(PoolJob{windows_of(image, window), out.data, out.count(), Divisor(out.shape[1]),
                     averages, call.attributes.flag("count_padding")});
}

void pool_gradient(Gpu& gpu, const Call& call) {
  check_rank(call);
  const View& out = call.output;
  const bool averages = call.inputs.size() == 1;
  const Window window(call.attributes, out.shape, call.attributes.list("size"));
  const Held gradient = row_major(call.inputs[0].with_axis_last(1));
  const Held image = row_major((averages ? out : call.inputs[1]).with_axis_last(1));
  const Held results = averages ? gradient : row_major(call.inputs[2].with_axis_last(1));
  const PoolJob pooling{
      windows_of(image, window), results.data, results.count(),
      Divisor(out.shape[1]),     averages,     call.attributes.flag("count_padding")};
  gpu.submit(PoolGradientJob{pooling, gradient.data, out.data, out.count()});
}

}  // namespace ndb::cuda
