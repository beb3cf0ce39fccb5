// A task takes some patches through all three stages while they are in its core's cache: transform
// the input, multiply by the weights at each point, and transform the products back. A patch with
// an outlier is convolved directly instead, so that the outlier reaches only its own outputs.
#include "cpu/winograd.h"

#include "core/host_memory.h"
#include "core/thread_pool.h"
#include "core/traversal.h"
#include "ops/window.h"

namespace ndb::cpu {
namespace {

constexpr int kMostPoints = 36;
constexpr int64_t kTaps = 9;

// Bytes of transformed input in one task. Lower reads the weights more often; higher leaves L2.
constexpr int64_t kChunkBytes = int64_t{512} << 10;
constexpr int64_t kFewestPatches = int64_t{2} * kTileRows;
constexpr int64_t kMostPatches = int64_t{8} * kTileRows;

const WinogradKernels& transforms(DType dtype, int64_t side) {
  return side == 2 ? kernels().of(dtype).two_outputs : kernels().of(dtype).four_outputs;
}

int64_t point_count(int64_t side) { return (side + 2) * (side + 2); }

// Where the parts that follow the transformed weights begin, in elements.
struct WeightParts {
  int64_t direct;  // the weights, packed for direct convolution
  int64_t scales;

  WeightParts(int64_t side, const Panels& panels, int64_t channels)
      : direct(panels.packed_size(point_count(side) * channels)),
        scales(direct + panels.packed_size(kTaps * channels)) {}
};

class Winograd {
 public:
  Winograd(const Call& call, const View& image, const Destination& destination)
      : image_(image),
        weights_(*call.packed),
        destination_(destination),
        window_(call.attributes, image.shape, {3, 3}),
        side_(call.attributes.number("winograd")),
        points_(point_count(side_)),
        size_(size_of(image.dtype)),
        channels_(image.shape[1]),
        panels_(image.dtype, call.output.shape[1]),
        parts_(side_, panels_, channels_),
        down_(divide_up(window_.output[0], side_)),
        across_(divide_up(window_.output[1], side_)),
        patches_(image.shape[0] * down_ * across_),
        zeros_(channels_ * size_) {
    split_work();
  }

  void run() const {
    parallel_for(chunks_ * panel_groups_,
                 [&](int64_t task) { run_task(task / panel_groups_, task % panel_groups_); });
  }

 private:
  // Threads share out whichever is larger, the patches or the weights, and each reads all of the
  // other.
  void split_work() {
    const int64_t threads = thread_count();
    const bool weights_stay_cached = parts_.direct * size_ <= kChunkBytes + kChunkBytes / 4;
    const int64_t fitting = kChunkBytes / (points_ * channels_ * size_);
    chunks_ = divide_up(patches_, weights_stay_cached
                                      ? kFewestPatches
                                      : std::clamp(fitting, 2 * kFewestPatches, kMostPatches));
    if (chunks_ > 1) chunks_ = std::min(round_up(chunks_, std::min(threads, chunks_)), patches_);
    panel_groups_ = std::min(divide_up(threads, chunks_), panels_.count());
  }

  struct Corner {
    int64_t sample;
    int64_t y;
    int64_t x;
  };

  Corner corner_of(int64_t patch) const {
    return {patch / across_ / down_, patch / across_ % down_ * side_, patch % across_ * side_};
  }

  using Pixels = std::array<const std::byte*, kMostPoints>;

  Pixels pixels_of(int64_t patch) const {
    const auto [sample, top, left] = corner_of(patch);
    Pixels pixels;
    const std::byte** pixel = pixels.data();
    const std::byte* plane = image_.at(sample * image_.strides[0]);
    for (int64_t y = top - window_.before[0], bottom = y + side_ + 2; y < bottom; ++y) {
      for (int64_t x = left - window_.before[1], right = x + side_ + 2; x < right; ++x) {
        const bool inside = y >= 0 && y < window_.input[0] && x >= 0 && x < window_.input[1];
        *pixel++ = inside ? plane + (y * image_.strides[2] + x * image_.strides[3]) * size_
                          : zeros_.data();
      }
    }
    return pixels;
  }

  Patch place_of(int64_t patch) const {
    const auto [sample, top, left] = corner_of(patch);
    const int64_t height = window_.output[0];
    const int64_t width = window_.output[1];
    return {(sample * height + top) * width + left, width, std::min(side_, height - top),
            std::min(side_, width - left)};
  }

  // With the bits of direct convolution, one row of the patch's outputs at a time.
  void convolve_directly(int64_t patch, int64_t first_panel, int64_t end_panel) const {
    const Pixels pixels = pixels_of(patch);
    const Patch place = place_of(patch);
    const int64_t terms = kTaps * channels_;
    std::byte* partial_sums = thread_scratch(side_ * (panels_.width + terms) * size_);
    std::byte* windows = partial_sums + side_ * panels_.width * size_;
    const std::array<int64_t, 4> row_offsets{0, terms, 2 * terms, 3 * terms};
    for (int64_t y = 0; y < place.height; ++y) {
      for (int64_t at = 0; at < place.width * kTaps; ++at) {
        const int64_t tap = at % kTaps;
        std::memcpy(windows + at * channels_ * size_,
                    pixels[(y + tap / 3) * (side_ + 2) + at / kTaps + tap % 3], channels_ * size_);
      }
      for (int64_t panel = first_panel; panel < end_panel; ++panel) {
        const int64_t stride = panels_.stride_of(panel);
        for (int64_t first = 0; first < terms; first += kBlockTerms) {
          const Segment block{first, std::min(kBlockTerms, terms - first)};
          Tile tile{
              .left = windows,
              .row_offsets = row_offsets.data(),
              .segments = &block,
              .segment_count = 1,
              .right = {weights_.at(parts_.direct + panel * panels_.width * terms + first * stride),
                        stride},
              .finish = destination_.finish_block(place.first_pixel + y * place.image_width,
                                                  panel * panels_.width, panels_.columns_in(panel),
                                                  first, terms, {partial_sums, stride})};
          prefetch_next(panels_, tile, place.width, 0);
          run_tiles(kernels().of(image_.dtype).product, panels_, tile, place.width);
        }
      }
    }
  }

  void run_task(int64_t chunk, int64_t group) const {
    const int64_t first = patches_ * chunk / chunks_;
    const int64_t count = patches_ * (chunk + 1) / chunks_ - first;
    // One cache line more, or a patch's points would all fall in the same cache set.
    const auto point_stride = [&](int64_t row) {
      return round_up(count * row, 128 / size_) + kAlignment / size_;
    };
    const int64_t input_stride = point_stride(channels_);
    const int64_t product_stride = point_stride(panels_.width);
    std::byte* inputs = thread_scratch(points_ * (input_stride + product_stride) * size_);
    std::byte* products = inputs + points_ * input_stride * size_;

    const WinogradKernels& own = transforms(image_.dtype, side_);
    std::array<int64_t, kMostPatches> row_offsets;
    std::array<Patch, kMostPatches> places;
    std::array<bool, kMostPatches> suited;
    for (int64_t patch = 0; patch < count; ++patch) {
      row_offsets[patch] = patch * channels_;
      const Pixels pixels = pixels_of(first + patch);
      places[patch] = place_of(first + patch);
      own.of_input(pixels.data(), channels_, {inputs + patch * channels_ * size_, input_stride});
      suited[patch] =
          own.suits(pixels.data(), channels_, weights_.at(parts_.scales), places[patch]);
    }
    const Segment terms{0, channels_};
    const int64_t first_panel = panels_.count() * group / panel_groups_;
    const int64_t end_panel = panels_.count() * (group + 1) / panel_groups_;
    for (int64_t panel = first_panel; panel < end_panel; ++panel) {
      const int64_t stride = panels_.stride_of(panel);
      for (int64_t point = 0; point < points_; ++point) {
        Tile tile{
            .left = inputs + point * input_stride * size_,
            .row_offsets = row_offsets.data(),
            .segments = &terms,
            .segment_count = 1,
            .right = {weights_.at((panel * panels_.width * points_ + point * stride) * channels_),
                      stride},
            .finish = {.out = {products + point * product_stride * size_, stride},
                       .columns = stride}};
        prefetch_next(panels_, tile, count, channels_);
        run_tiles(kernels().of(image_.dtype).product, panels_, tile, count);
      }
      const Finish finish =
          destination_.finish_at(0, panel * panels_.width, panels_.columns_in(panel));
      for (int64_t patch = 0; patch < count; ++patch) {
        if (suited[patch])
          own.of_products({products + patch * stride * size_, product_stride}, places[patch],
                          finish);
      }
    }
    for (int64_t patch = 0; patch < count; ++patch) {
      if (!suited[patch]) convolve_directly(first + patch, first_panel, end_panel);
    }
    const int64_t column = first_panel * panels_.width;
    const int64_t columns = std::min(end_panel * panels_.width, panels_.columns) - column;
    for (const Patch& place : std::span(places).first(count)) {
      for (int64_t y = 0; y < place.height; ++y)
        destination_.complete(place.first_pixel + y * place.image_width, column, place.width,
                              columns);
    }
  }

  const View& image_;
  const View& weights_;
  const Destination& destination_;
  Window window_;
  int64_t side_;
  int64_t points_;
  int64_t size_;
  int64_t channels_;
  Panels panels_;
  WeightParts parts_;
  int64_t down_;
  int64_t across_;
  int64_t patches_;
  std::vector<std::byte> zeros_;  // a pixel of padding
  int64_t chunks_ = 0;
  int64_t panel_groups_ = 0;
};

}  // namespace

Array transform_weights(int64_t side, const View& weights, const View& packed) {
  const Panels panels(packed.dtype, weights.shape[0]);
  const int64_t channels = weights.shape[1];
  const WeightParts parts(side, panels, channels);
  Array transformed = new_array({packed.dtype, {parts.scales + channels}});
  std::memcpy(transformed.at(parts.direct), packed.data, packed.type().bytes());
  transforms(packed.dtype, side)
      .scales_of(row_major(weights).data, weights.shape[0], channels, transformed.at(parts.scales));
  parallel_for(panels.count(), [&](int64_t panel) {
    const int64_t before = panel * panels.width * channels;
    const int64_t length = panels.stride_of(panel) * channels;
    transforms(packed.dtype, side)
        .of_weights({packed.at(kTaps * before), length}, length,
                    {transformed.at(point_count(side) * before), length});
  });
  return transformed;
}

Array original_weights(int64_t side, const Dims& shape, const View& transformed) {
  const Panels panels(transformed.dtype, shape[0]);
  const int64_t channels = shape[1];
  const WeightParts parts(side, panels, channels);
  Array weights = new_array({transformed.dtype, shape});
  for (int64_t panel = 0; panel < panels.count(); ++panel) {
    const int64_t first = panel * panels.width;
    const int64_t stride = panels.stride_of(panel);
    const View part = weights.narrowed(0, first, panels.columns_in(panel));
    copy_elements({transformed.at(parts.direct + first * kTaps * channels),
                   part.dtype,
                   part.shape,
                   {1, stride, 3 * channels * stride, channels * stride}},
                  part);
  }
  return weights;
}

void convolve_winograd(const Call& call, const View& image, const Destination& destination) {
  Winograd(call, image, destination).run();
}

}  // namespace ndb::cpu
