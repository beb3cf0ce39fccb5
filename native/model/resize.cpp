#include "model/resize.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/thread_pool.h"
#include "core/words.h"
#include "ops/eager.h"

namespace ndb {
namespace {

// Weights are fixed-point, with room in 32 bits for a byte and for a filter's overshoot.
constexpr int kFractionBits = 22;
constexpr int32_t kOne = 1 << kFractionBits;

double sinc(double x) {
  return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
}

struct Kernel {
  std::string_view name;
  double radius;
  double (*weight)(double);
};

constexpr Kernel kKernels[] = {
    {"nearest", 0, nullptr},
    {"box", 0.5, [](double x) { return x > -0.5 && x <= 0.5 ? 1.0 : 0.0; }},
    {"bilinear", 1, [](double x) { return std::max(1 - std::abs(x), 0.0); }},
    {"hamming", 1,
     [](double x) {
       if (x == 0) return 1.0;
       // The constants are rounded to float32 in Pillow too.
       return std::abs(x) >= 1 ? 0 : sinc(x) * (0.54F + 0.46F * std::cos(x * std::numbers::pi));
     }},
    {"bicubic", 2,
     [](double signed_x) {
       const double x = std::abs(signed_x);
       if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
       return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
     }},
    {"lanczos", 3, [](double x) { return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0; }},
    {"java2d", 0, nullptr},
};

// Java2D walks the source in fixed point, and finds its place afresh at the start of each tile.
// Both the precision and the tile depend on the two axes together.
struct FixedPointWalk {
  FixedPointWalk(const Dims& source, int64_t height, int64_t width) {
    const auto bits = [](int64_t value) {
      return static_cast<int>(std::bit_width(static_cast<uint64_t>(value)));
    };
    fraction_bits = std::max(31 - bits(source[0] | source[1]), 0);
    const double least = std::min(step(source[0], height), step(source[1], width));
    const int room = std::clamp(bits(static_cast<int64_t>(least)) - 1, 0, fraction_bits);
    tile = int64_t{1} << (room >= 16 ? room - 8 : room / 2);
  }

  double step(int64_t source_length, int64_t length) const {
    return std::ldexp(static_cast<double>(source_length) / static_cast<double>(length),
                      fraction_bits);
  }

  int64_t source_of(int64_t position, int64_t source_length, int64_t length) const {
    const double exact = step(source_length, length);
    const int64_t within = position % tile;
    const double start = std::ceil((static_cast<double>(position - within) + 0.5) * exact - 0.5);
    const int64_t place = static_cast<int64_t>(start) + within * static_cast<int64_t>(exact);
    return std::min(place >> fraction_bits, source_length - 1);
  }

  int fraction_bits;
  int64_t tile;
};

// For each wanted position, the source positions that it mixes and their weights.
class Taps {
 public:
  struct Run {
    int64_t first;
    std::vector<int32_t> weights;
  };

  Taps(int64_t source_length, Extent target, Filter filter, const FixedPointWalk& walk) {
    const double scale = static_cast<double>(source_length) / static_cast<double>(target.length);
    if (filter == Filter::nearest || source_length == target.length) {
      pick_nearest(source_length, target, scale);
      return;
    }
    for (int64_t position = target.first; position < target.first + target.count; ++position) {
      if (filter == Filter::java2d) {
        runs.push_back({walk.source_of(position, source_length, target.length), {kOne}});
        continue;
      }
      runs.push_back(mix(source_length, (static_cast<double>(position) + 0.5) * scale,
                         std::max(scale, 1.0), kKernels[static_cast<int>(filter)]));
    }
  }

  int64_t first() const { return runs.front().first; }
  int64_t end() const { return runs.back().first + std::ssize(runs.back().weights); }
  int64_t typical_length() const { return std::ssize(runs[runs.size() / 2].weights); }

  std::vector<Run> runs;

 private:
  // Pillow adds up the step instead of multiplying, and the rounding shows.
  void pick_nearest(int64_t source_length, Extent target, double scale) {
    double centre = scale * 0.5;
    for (int64_t position = 0; position < target.first + target.count;
         ++position, centre += scale) {
      if (position >= target.first)
        runs.push_back({std::min(static_cast<int64_t>(centre), source_length - 1), {kOne}});
    }
  }

  // NOLINTBEGIN(bugprone-incorrect-roundings): the bytes depend on exactly these roundings
  static Run mix(int64_t source_length, double centre, double stretch, const Kernel& kernel) {
    const double radius = kernel.radius * stretch;
    Run run{std::max<int64_t>(static_cast<int64_t>(centre - radius + 0.5), 0), {}};
    const int64_t end = std::min(static_cast<int64_t>(centre + radius + 0.5), source_length);
    std::vector<double> weights;
    double total = 0;
    for (int64_t source = run.first; source < end; ++source) {
      total += weights.emplace_back(
          kernel.weight((static_cast<double>(source) - centre + 0.5) * (1 / stretch)));
    }
    for (const double weight : weights) {
      const double share = total != 0 ? weight / total : weight;
      run.weights.push_back(static_cast<int32_t>(share * kOne + (share < 0 ? -0.5 : 0.5)));
    }
    return run;
  }
  // NOLINTEND(bugprone-incorrect-roundings)
};

uint8_t to_byte(int32_t sum) {
  return static_cast<uint8_t>(std::clamp((sum + kOne / 2) >> kFractionBits, 0, 255));
}

// `row` starts at the first column that `taps` reads.
template <int Channels>
void mix_pixels(const uint8_t* row, int64_t pixel_stride, const Taps& taps, uint8_t* out) {
  const int64_t origin = taps.first();
  for (const Taps::Run& run : taps.runs) {
    std::array<int32_t, Channels> sums{};
    const uint8_t* pixel = row + (run.first - origin) * pixel_stride;
    for (const int32_t weight : run.weights) {
#pragma GCC unroll 4
      for (int channel = 0; channel < Channels; ++channel) sums[channel] += pixel[channel] * weight;
      pixel += pixel_stride;
    }
    for (int channel = 0; channel < Channels; ++channel) out[channel] = to_byte(sums[channel]);
    out += pixel_stride;
  }
}

Array resize_width(const View& image, const Taps& taps) {
  const int64_t channels = image.shape[2];
  Array out = new_array({DType::uint8, {image.shape[0], std::ssize(taps.runs), channels}});
  parallel_ranges(image.shape[0], out.strides[0] * taps.typical_length(),
                  [&](int64_t begin, int64_t end) {
                    for (int64_t y = begin; y < end; ++y) {
                      const uint8_t* row = image.as<uint8_t>() + y * image.strides[0];
                      uint8_t* target = out.as<uint8_t>() + y * out.strides[0];
                      if (channels == 3) {
                        mix_pixels<3>(row, channels, taps, target);
                        continue;
                      }
                      for (int64_t channel = 0; channel < channels; ++channel)
                        mix_pixels<1>(row + channel, channels, taps, target + channel);
                    }
                  });
  return out;
}

Array resize_height(const View& image, const Taps& taps) {
  Array out = new_array({DType::uint8, {std::ssize(taps.runs), image.shape[1], image.shape[2]}});
  const int64_t length = out.shape.from(1).product();
  parallel_ranges(out.shape[0], length * taps.typical_length(), [&](int64_t begin, int64_t end) {
    std::vector<int32_t> sums;
    for (int64_t y = begin; y < end; ++y) {
      sums.assign(length, 0);
      const uint8_t* row =
          image.as<uint8_t>() + (taps.runs[y].first - taps.first()) * image.strides[0];
      for (const int32_t weight : taps.runs[y].weights) {
        std::ranges::transform(sums, std::span(row, length), sums.begin(),
                               [=](int32_t sum, uint8_t byte) { return sum + byte * weight; });
        row += image.strides[0];
      }
      std::ranges::transform(sums, out.as<uint8_t>() + y * length, to_byte);
    }
  });
  return out;
}

}  // namespace

Filter filter_named(std::string_view name) {
  const auto* found = std::ranges::find(kKernels, name, &Kernel::name);
  if (found == std::end(kKernels)) {
    fail(NDB_INVALID_VALUE, "unknown filter ", quoted(name),
         "; use nearest, box, bilinear, hamming, bicubic, lanczos or java2d");
  }
  return static_cast<Filter>(found - std::begin(kKernels));
}

void check_pixels(const View& pixels) {
  require(pixels.dtype == DType::uint8 && pixels.rank() == 3 && pixels.count() > 0,
          "an image must be uint8 of shape (height, width, channels) and not empty, got ",
          pixels.type());
}

Array resize(const Array& pixels, Extent height, Extent width, Filter filter) {
  constexpr int64_t kLongestSide = int64_t{1} << 28;
  check_pixels(pixels);
  for (const Extent& side : {height, width}) {
    require(side.length >= 1 && side.length <= kLongestSide, "a resized side must be from 1 to ",
            kLongestSide, " pixels, got ", side.length);
  }
  const Array image = as_row_major(pixels, DType::uint8);
  const FixedPointWalk walk(image.shape, height.length, width.length);
  const Taps down(image.shape[0], height, filter, walk);
  const Taps across(image.shape[1], width, filter, walk);
  const View used = image.narrowed(0, down.first(), down.end() - down.first())
                        .narrowed(1, across.first(), across.end() - across.first());
  // Each pass rounds to bytes, so their order shows. This is the order of Pillow 13.
  const int64_t rows_lost = image.shape[0] - height.length;
  if (rows_lost > std::max<int64_t>(2 * (image.shape[1] - width.length), 0))
    return resize_width(resize_height(used, down), across);
  return resize_height(resize_width(used, across), down);
}

}  // namespace ndb
