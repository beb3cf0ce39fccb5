// Lanes are channels. A task lists the pixel under each tap of a few windows, where padding is a
// pixel of zeros, so the image is read where it lies and the kernel never meets a border.
#include "cpu/depthwise.h"

#include "core/host_memory.h"
#include "core/thread_pool.h"
#include "cpu/panels.h"

namespace ndb::cpu {
namespace {

// Windows in one list. Fewer reload the weights more often; more push the list out of L1.
constexpr int64_t kChunkRows = int64_t{9} * kTileRows;
// Bounds the partial sums of a filter that is longer than one block.
constexpr int64_t kMostPanels = 32;

class Depthwise {
 public:
  Depthwise(const View& image, const Window& window, int64_t group_size, const View& weights,
            const Destination& destination)
      : image_(image),
        window_(window),
        weights_(weights),
        destination_(destination),
        panels_(image.dtype, image.shape[1]),
        size_(size_of(image.dtype)),
        group_size_(group_size),
        terms_(window.size.product() * group_size),
        rows_(image.shape[0] * window.output.product()),
        chunks_(divide_up(rows_, kChunkRows)),
        groups_(std::clamp(divide_up(thread_count(), chunks_),
                           divide_up(panels_.count(), kMostPanels), panels_.count())),
        zeros_(image.shape[1] * size_) {}

  void run() const {
    if (const SlidingKernel kernel = sliding_kernel()) return slide(kernel);
    const int64_t work =
        std::min(rows_, kChunkRows) * (panels_.columns / groups_) * (terms_ / 8 + 1);
    parallel_ranges(chunks_ * groups_, work, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) run_task(task / groups_, task % groups_);
    });
  }

 private:
  // The start of the image's line under one line of a window, or null if that is padding. Both
  // count positions along every axis but the last.
  const std::byte* line_under(int64_t output_line, int64_t window_line) const {
    int64_t offset = 0;
    for (int axis = window_.rank() - 2; axis >= 0; --axis) {
      const int64_t at = output_line % window_.output[axis] * window_.stride[axis] +
                         window_line % window_.size[axis] * window_.dilation[axis] -
                         window_.before[axis];
      if (at < 0 || at >= window_.input[axis]) return nullptr;
      offset += at * image_.strides[axis + 2];
      output_line /= window_.output[axis];
      window_line /= window_.size[axis];
    }
    return image_.at(output_line * image_.strides[0] + offset);
  }

  SlidingKernel sliding_kernel() const {
    const int64_t taps = window_.size.back();
    const bool suits = group_size_ == 1 && (taps == 3 || taps == 5 || taps == 7) &&
                       window_.stride.back() <= 2 && window_.dilation.back() == 1 &&
                       terms_ / taps <= kMostSlidingLines &&
                       window_.output.back() >= kSlidingWindows;
    return suits ? kernels().of(image_.dtype).sliding[taps / 2 - 1][window_.stride.back() - 1]
                 : nullptr;
  }

  void slide(SlidingKernel kernel) const {
    const int64_t width = window_.output.back();
    const int64_t line_count = terms_ / window_.size.back();
    const int64_t work = width * panels_.columns * (terms_ / 16 + 1);
    parallel_ranges(rows_ / width, work, [&](int64_t begin, int64_t end) {
      std::array<const std::byte*, kMostSlidingLines> lines;
      for (int64_t line = begin; line < end; ++line) {
        for (int64_t y = 0; y < line_count; ++y) lines[y] = line_under(line, y);
        kernel({.lines = lines.data(),
                .line_count = line_count,
                .length = window_.input.back(),
                .pixel_stride = image_.strides.back(),
                .before = window_.before.back(),
                .zeros = zeros_.data(),
                .windows = width,
                .weights = weights_.data,
                .panel_width = panels_.width,
                .finish = destination_.finish_at(line * width, 0, panels_.columns)});
        destination_.complete(line * width, 0, width, panels_.columns);
      }
    });
  }

  void list_pixels(int64_t first_row, int64_t first_tap, const DepthwiseTile& tile,
                   const std::byte** pixels) const {
    const int64_t width = window_.output.back();
    const int64_t stride = window_.stride.back();
    const int64_t pixel_bytes = image_.strides.back() * size_;
    const std::byte* zeros = zeros_.data();
    for (int64_t row = 0, count = 0; row < tile.rows; row += count) {
      const auto [output_line, x] = std::div(first_row + row, width);
      count = std::min(tile.rows - row, width - x);
      auto [window_line, across] = std::div(first_tap, window_.size.back());
      for (int64_t tap = 0; tap < tile.taps; ++window_line, across = 0) {
        const std::byte* line = line_under(output_line, window_line);
        const auto length = static_cast<uint64_t>(line != nullptr ? window_.input.back() : 0);
        for (; across < window_.size.back() && tap < tile.taps; ++across, ++tap) {
          int64_t at = x * stride + across * window_.dilation.back() - window_.before.back();
          for (const std::byte*& pixel : std::span(pixels + tap * tile.rows + row, count)) {
            pixel = static_cast<uint64_t>(at) < length ? line + at * pixel_bytes : zeros;
            at += stride;
          }
        }
      }
    }
  }

  void run_task(int64_t chunk, int64_t group) const {
    const int64_t first_row = share_start(rows_, chunks_, chunk);
    const int64_t rows = share_start(rows_, chunks_, chunk + 1) - first_row;
    const int64_t begin = share_start(panels_.count(), groups_, group) * panels_.width;
    const int64_t end =
        std::min(share_start(panels_.count(), groups_, group + 1) * panels_.width, panels_.columns);
    const int64_t list_bytes = kChunkRows * kBlockTerms * sizeof(std::byte*);
    std::byte* scratch = thread_scratch(list_bytes + rows * (end - begin) * size_);
    auto* pixels = reinterpret_cast<const std::byte**>(scratch);

    const FloatKernels& own = kernels().of(image_.dtype);
    for (int64_t term = 0; term < terms_; term += kBlockTerms) {
      DepthwiseTile tile{.pixels = pixels,
                         .rows = rows,
                         .taps = std::min(kBlockTerms, terms_ - term) / group_size_,
                         .group_size = group_size_};
      list_pixels(first_row, term / group_size_, tile, pixels);
      for (int64_t channel = begin; channel < end; channel += tile.finish.columns) {
        // A vector that is not full makes a tile of its own, which reads only its own lanes.
        const int64_t left = std::min(panels_.width, end - channel);
        const int64_t columns = left > panels_.lanes ? left & -panels_.lanes : left;
        const int64_t corner = channel & -panels_.width;
        const int64_t stride = panels_.stride_of(channel / panels_.width);
        tile.first_channel = channel;
        tile.weights = {weights_.at(corner * terms_ + term * stride + channel - corner), stride};
        tile.finish = destination_.finish_block(
            first_row, channel, columns, term, terms_,
            {scratch + list_bytes + (channel - begin) * size_, end - begin});
        run_tiles(group_size_ > 1 ? own.grouped : own.depthwise, panels_, tile, rows);
      }
    }
    destination_.complete(first_row, begin, rows, end - begin);
  }

  const View& image_;
  const Window& window_;
  const View& weights_;
  const Destination& destination_;
  Panels panels_;
  int64_t size_;
  int64_t group_size_;
  int64_t terms_;
  int64_t rows_;
  int64_t chunks_;
  int64_t groups_;                // of panels
  std::vector<std::byte> zeros_;  // a pixel of padding
};

}  // namespace

bool is_depthwise(const View& weights, int64_t groups) {
  const int64_t group_size = weights.shape[1];
  return groups > 1 && weights.shape[0] == groups * group_size &&
         kernels().of(weights.dtype).lanes % group_size == 0;
}

void convolve_depthwise(const View& image, const Window& window, int64_t groups,
                        const View& weights, const Destination& destination) {
  Depthwise(image, window, image.shape[1] / groups, weights, destination).run();
}

}  // namespace ndb::cpu
