// Lanes are pixels. A task copies a band of the padded image to a plane for each channel. Within
// those, a term of neighbouring windows is a run of memory, even from one line to the next.
#include "cpu/narrow_convolution.h"

#include "core/host_memory.h"
#include "core/small_vector.h"
#include "core/thread_pool.h"

namespace ndb::cpu {
namespace {

// Of a band's planes. Less copies more lines twice; more leaves L2.
constexpr int64_t kBandBytes = int64_t{256} << 10;
// Fewer terms or pixels do not repay the copy.
constexpr int64_t kFewestTerms = 16;
constexpr int64_t kFewestPixels = 64;

}  // namespace

bool convolve_narrow(const View& image, const Window& window, const View& weights, int64_t outputs,
                     const Destination& destination) {
  const FloatKernels& own = kernels().of(image.dtype);
  const int64_t size = size_of(image.dtype);
  const int64_t channels = image.shape[1];
  const int64_t terms = channels * window.size.product();
  if (2 * outputs > own.lanes || window.stride != Dims{1, 1} || window.size.product() == 1 ||
      terms < kFewestTerms || window.output.product() < kFewestPixels)
    return false;
  const int64_t height = window.output[0];
  const int64_t width = window.output[1];
  const int64_t pitch = window.before[1] + window.input[1] + window.after[1];
  const int64_t overlap = (window.size[0] - 1) * window.dilation[0];
  const int64_t most_lines = kBandBytes / size / channels / pitch - overlap;
  // Lanes that run past a line's end are wasted.
  if (3 * outputs * pitch > 2 * own.lanes * width || most_lines < std::max<int64_t>(overlap, 1))
    return false;

  const int64_t bands = std::max(divide_up(height, most_lines),
                                 std::min(thread_count() / image.shape[0], height / 8));
  const int64_t plane = (divide_up(height, bands) + overlap) * pitch;
  SmallVector<int64_t, 256> offsets;
  for (int64_t y = 0; y < window.size[0]; ++y) {
    for (int64_t x = 0; x < window.size[1]; ++x) {
      for (int64_t channel = 0; channel < channels; ++channel)
        offsets.push_back(channel * plane + y * window.dilation[0] * pitch +
                          x * window.dilation[1]);
    }
  }
  const int64_t bytes = (channels * plane + kMostTileVectors * own.lanes) * size;
  const auto run_band = [&](int64_t sample, int64_t first, int64_t lines) {
    std::byte* planes = thread_scratch(bytes);
    std::memset(planes, 0, bytes);
    for (int64_t line = 0; line < lines + overlap; ++line) {
      const int64_t y = first + line - window.before[0];
      if (y < 0 || y >= window.input[0] || window.input[1] == 0) continue;
      kernels().copies[size]({image.at(sample * image.strides[0] + y * image.strides[2]),
                              image.strides[1], image.strides[3]},
                             {planes + (line * pitch + window.before[1]) * size, plane, 1},
                             channels, window.input[1]);
    }
    own.narrow[outputs - 1]({planes, offsets.data(), terms, weights.data, lines, width, pitch,
                             destination.finish_at((sample * height + first) * width, 0, outputs)});
    destination.complete((sample * height + first) * width, 0, lines * width, outputs);
  };
  const int64_t work = plane * terms * outputs / own.lanes;
  parallel_ranges(image.shape[0] * bands, work, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t first = share_start(height, bands, task % bands);
      run_band(task / bands, first, share_start(height, bands, task % bands + 1) - first);
    }
  });
  return true;
}

}  // namespace ndb::cpu
