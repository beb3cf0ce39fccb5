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

}  // namespace

void pool(const Call& call, void (*FloatKernels::*which)(const PoolRow&)) {
  const View& out = call.output;
  const Window window(call.attributes, call.inputs[0].shape, call.attributes.list("size"));
  const View given = call.inputs[0].with_axis_last(1);
  const Held image = given.strides.back() == 1 ? Held(given) : row_major(given);
  const int last = window.rank() - 1;
  const bool count_padding = call.attributes.flag("count_padding");
  Reaches reaches;
  Dims starts;  // of each axis's reaches
  for (int axis = 0; axis <= last; ++axis) {
    starts.push_back(std::ssize(reaches));
    add_reaches(window, axis, image.strides[axis + 1], count_padding, reaches);
  }
  const auto kernel = kernels().of(out.dtype).*which;
  const int64_t row_size = window.output[last] * out.shape[1];

  parallel_ranges(out.count() / row_size, row_size * std::min(window.size.product(), kTaskWork),
                  [&](int64_t begin, int64_t end) {
                    SmallVector<int64_t, 64> offsets;
                    for (int64_t row = begin; row < end; ++row) {
                      Dims taps = Dims::filled(last, 0);
                      Dims tap_strides = taps;
                      int64_t corner = 0;
                      int64_t counted = 1;
                      int64_t rest = row;
                      for (int axis = last - 1; axis >= 0; rest /= window.output[axis--]) {
                        const Reach& reach = reaches[starts[axis] + rest % window.output[axis]];
                        taps[axis] = reach.taps;
                        tap_strides[axis] = window.dilation[axis] * image.strides[axis + 1];
                        corner += reach.offset;
                        counted *= reach.counted;
                      }
                      offsets.clear();
                      for (int64_t tap = 0; tap < taps.product(); ++tap)
                        offsets.push_back(corner + offset_at(tap, taps, tap_strides));
                      kernel({image.at(rest * image.strides[0]), offsets.data(),
                              std::ssize(offsets), counted, &reaches[starts[last]],
                              window.output[last], window.dilation[last] * image.strides[last + 1],
                              out.shape[1], out.at(row * row_size)});
                    }
                  });
}

}  // namespace ndb::cpu
