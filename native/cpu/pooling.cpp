// Pooling. Windows are clipped to the image, so padding is never stored or read.
#include "core/small_vector.h"
#include "core/thread_pool.h"
#include "cpu/drivers.h"
#include "ops/layout.h"
#include "ops/window.h"

namespace ndb::cpu {
namespace {

using Reaches = SmallVector<Reach, 128>;

// Appends each output position's window along one axis.
void add_reaches(const Window& window, int axis, int64_t stride, bool count_padding, Reaches& all) {
  const int64_t dilation = window.dilation[axis];
  for (int64_t position = 0; position < window.output[axis]; ++position) {
    const int64_t start = position * window.stride[axis] - window.before[axis];
    const auto taps_before = [&](int64_t limit) {
      const int64_t room = std::max<int64_t>(limit - start, 0);
      return std::min(dilation == 1 ? room : divide_up(room, dilation), window.size[axis]);
    };
    const int64_t skipped = taps_before(0);
    const int64_t taps = taps_before(window.input[axis]) - skipped;
    all.push_back({taps > 0 ? (start + skipped * dilation) * stride : 0, taps,
                   count_padding ? taps_before(window.input[axis] + window.after[axis]) : taps});
  }
}

// The windows over a channels-last image, a row at a time.
class PoolRows {
 public:
  using Offsets = SmallVector<int64_t, 64>;

  PoolRows(const Attributes& attributes, const View& image, const Dims& image_shape)
      : image_(image), window_(attributes, image_shape, attributes.list("size")) {
    const bool count_padding = attributes.flag("count_padding");
    for (int axis = 0; axis < window_.rank(); ++axis) {
      starts_.push_back(std::ssize(reaches_));
      add_reaches(window_, axis, image.strides[axis + 1], count_padding, reaches_);
    }
  }

  const Window& window() const { return window_; }
  int64_t row_size() const { return window_.output.back() * image_.shape.back(); }
  int64_t row_work() const { return row_size() * std::min(window_.size.product(), kTaskWork); }

  // It points into `offsets`.
  PoolRow at(int64_t row, const View& results, Offsets& offsets) const {
    const int last = window_.rank() - 1;
    Dims taps = Dims::filled(last, 0);
    Dims tap_strides = taps;
    int64_t corner = 0;
    int64_t counted = 1;
    int64_t rest = row;
    for (int axis = last - 1; axis >= 0; rest /= window_.output[axis--]) {
      const Reach& reach = reaches_[starts_[axis] + rest % window_.output[axis]];
      taps[axis] = reach.taps;
      tap_strides[axis] = window_.dilation[axis] * image_.strides[axis + 1];
      corner += reach.offset;
      counted *= reach.counted;
    }
    offsets.clear();
    for (int64_t tap = 0; tap < taps.product(); ++tap)
      offsets.push_back(corner + offset_at(tap, taps, tap_strides));
    return {image_.at(rest * image_.strides[0]),
            offsets.data(),
            std::ssize(offsets),
            counted,
            &reaches_[starts_[last]],
            window_.output[last],
            window_.dilation[last] * image_.strides[last + 1],
            image_.shape.back(),
            results.at(row * row_size())};
  }

 private:
  const View& image_;
  Window window_;
  Reaches reaches_;
  Dims starts_;  // of each axis's reaches
};

}  // namespace

void pool(const Call& call, void (*FloatKernels::*which)(const PoolRow&)) {
  const View& out = call.output;
  const View given = call.inputs[0].with_axis_last(1);
  const Held image = given.strides.back() == 1 ? Held(given) : row_major(given);
  const PoolRows rows(call.attributes, image, call.inputs[0].shape);
  const auto kernel = kernels().of(out.dtype).*which;
  parallel_ranges(out.count() / rows.row_size(), rows.row_work(), [&](int64_t begin, int64_t end) {
    PoolRows::Offsets offsets;
    for (int64_t row = begin; row < end; ++row) kernel(rows.at(row, out, offsets));
  });
}

// The last window goes first, so each pixel adds its shares in the order of their taps.
void pool_gradient(const Call& call, void (*FloatKernels::*which)(const PoolGradientRow&)) {
  const View& out = call.output;
  const auto by_pixel = [&](size_t operand, const View& otherwise) {
    return operand < call.inputs.size() ? row_major(call.inputs[operand].with_axis_last(1))
                                        : Held(otherwise);
  };
  const Held gradient = row_major(call.inputs[0].with_axis_last(1));
  const Held image = by_pixel(1, out.with_axis_last(1));  // an average reads neither of these
  const Held results = by_pixel(2, gradient);
  const PoolRows rows(call.attributes, image, out.shape);
  const Window& window = rows.window();
  bool overlap = false;
  for (int axis = 0; axis < window.rank(); ++axis)
    overlap = overlap || (window.size[axis] - 1) * window.dilation[axis] >= window.stride[axis];
  const auto kernel = kernels().of(out.dtype).*which;
  const int64_t each = window.output.product() / window.output.back();
  const int64_t sample_size = out.count() / out.shape[0];
  parallel_ranges(out.shape[0], each * rows.row_work(), [&](int64_t begin, int64_t end) {
    PoolRows::Offsets offsets;
    for (int64_t sample = begin; sample < end; ++sample) {
      std::byte* sums = out.at(sample * sample_size);
      std::memset(sums, 0, sample_size * size_of(out.dtype));
      for (int64_t row = (sample + 1) * each - 1; row >= sample * each; --row)
        kernel({rows.at(row, results, offsets), gradient.at(row * rows.row_size()), sums, overlap});
    }
  });
}

}  // namespace ndb::cpu
