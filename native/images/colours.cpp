#include "images/colours.h"

#include <cmath>
#include <vector>

#include "core/thread_pool.h"
#include "core/words.h"
#include "ops/eager.h"

namespace ndb {
namespace {

using Rgb = std::array<int, 3>;
using Bytes = std::array<int, 4>;

// x^2.4 by Newton's method for a fifth root, since a system's pow may differ in its last bit.
constexpr double power_of_gamma(double x) {
  double root = 1;
  for (int step = 0; step < 20; ++step) root = (4 * root + x * x / (root * root * root * root)) / 5;
  return x * x * root;
}

// The linear light at which each level of sRGB gives way to the next.
constexpr std::array<double, 255> kSrgbSteps = [] {
  std::array<double, 255> steps{};
  for (int level = 0; level < 255; ++level) {
    const double half = (level + 0.5) / 255;
    steps[level] = half <= 0.04045 ? half / 12.92 : power_of_gamma((half + 0.055) / 1.055);
  }
  return steps;
}();

// From X, Y and Z, each as a share of D50's, to linear sRGB, with Bradford's adaptation.
constexpr std::array<std::array<double, 3>, 3> kFromXyz{{
    {3.1338561 * 0.96422, -1.6168667, -0.4906146 * 0.82521},
    {-0.9787684 * 0.96422, 1.9161415, 0.0334540 * 0.82521},
    {0.0719453 * 0.96422, -0.2289914, 1.4052427 * 0.82521},
}};

Rgb from_lab(const uint16_t* samples, bool deep) {
  const auto chroma = [&](int at) {
    return static_cast<int16_t>(deep ? samples[at] : samples[at] & 0xFF00) / 256.0;
  };
  const auto light = [](double f) {
    return f > 6.0 / 29 ? f * f * f : (116 * f - 16) * 27 / 24389;
  };
  const double middle = (samples[0] * 100.0 / 65535 + 16) / 116;
  const double x = light(middle + chroma(1) / 500);
  const double y = light(middle);
  const double z = light(middle - chroma(2) / 200);
  Rgb rgb{};
  std::ranges::transform(kFromXyz, rgb.begin(), [&](const auto& row) {
    const double linear = row[0] * x + row[1] * y + row[2] * z;
    return static_cast<int>(std::ranges::upper_bound(kSrgbSteps, linear) - kSrgbSteps.begin());
  });
  return rgb;
}

// NaN, which a file's own coefficients can cause, is 0.
int nearest_byte(double level) {
  return level > 0 ? static_cast<int>(std::lrint(std::min(level, 255.0))) : 0;
}

Rgb from_ycbcr(const Bytes& codes, const Encoding& encoding) {
  const auto value = [&](int at, double most) {
    const double none = encoding.ranges[2 * at];
    return (codes[at] - none) * most / (encoding.ranges[2 * at + 1] - none);
  };
  const auto [of_red, of_green, of_blue] = encoding.luma;
  const double luma = value(0, 255);
  const double blue = luma + value(1, 127) * (2 - 2 * of_blue);
  const double red = luma + value(2, 127) * (2 - 2 * of_red);
  const double green = (luma - of_red * red - of_blue * blue) / of_green;
  return {nearest_byte(red), nearest_byte(green), nearest_byte(blue)};
}

// With no profile, each ink takes its share of what black leaves.
Rgb from_cmyk(const Bytes& inks) {
  const int left = 255 - inks[3];
  const auto under = [&](int ink) { return left - (ink * left + 127) / 255; };
  return {under(inks[0]), under(inks[1]), under(inks[2])};
}

// To nearest, so that multiplying by alpha again gives the stored byte.
int divided(int level, int alpha) {
  return alpha == 0 ? 0 : std::min((level * 255 + alpha / 2) / alpha, 255);
}

template <int Colours, class Rule>
void each_pixel(const Encoding& encoding, std::span<const uint16_t> from, uint8_t* pixels,
                const Rule& rule) {
  const int samples = encoding.samples();
  const bool has_alpha = encoding.has_alpha;
  const bool premultiplied = has_alpha && encoding.premultiplied;
  for (size_t at = 0; at < from.size(); at += samples) {
    const int alpha = has_alpha ? from[at + Colours] >> 8 : 255;
    Bytes bytes{};
    for (int colour = 0; colour < Colours; ++colour) {
      const int level = from[at + colour] >> 8;
      bytes[colour] = premultiplied ? divided(level, alpha) : level;
    }
    for (const int level : rule(bytes, &from[at])) *pixels++ = level;
    if (has_alpha) *pixels++ = alpha;
  }
}

}  // namespace

ColourSpace colour_space_named(std::string_view name) {
  constexpr std::array<std::string_view, 5> kNames{"grey", "RGB", "CMYK", "YCbCr", "Lab"};
  const auto* found = std::ranges::find(kNames, name);
  require(found != kNames.end(), "colours must be grey, RGB, CMYK, YCbCr or Lab, got ",
          quoted(name));
  return static_cast<ColourSpace>(found - kNames.begin());
}

int Encoding::colours() const {
  if (space == ColourSpace::grey || space == ColourSpace::darkness) return 1;
  return space == ColourSpace::cmyk ? 4 : 3;
}

void Encoding::convert(std::span<const uint16_t> from, uint8_t* pixels) const {
  switch (space) {
    case ColourSpace::grey:
      return each_pixel<1>(*this, from, pixels, [](const Bytes& bytes, auto) {
        return Rgb{bytes[0], bytes[0], bytes[0]};
      });
    case ColourSpace::darkness:
      return each_pixel<1>(*this, from, pixels, [](const Bytes& bytes, auto) {
        return Rgb{255 - bytes[0], 255 - bytes[0], 255 - bytes[0]};
      });
    case ColourSpace::rgb:
      return each_pixel<3>(*this, from, pixels, [](const Bytes& bytes, auto) {
        return Rgb{bytes[0], bytes[1], bytes[2]};
      });
    case ColourSpace::cmyk:
      return each_pixel<4>(*this, from, pixels,
                           [](const Bytes& inks, auto) { return from_cmyk(inks); });
    case ColourSpace::ycbcr:
      return each_pixel<3>(*this, from, pixels,
                           [&](const Bytes& codes, auto) { return from_ycbcr(codes, *this); });
    case ColourSpace::lab:
      return each_pixel<3>(*this, from, pixels, [&](const Bytes&, const uint16_t* samples) {
        return from_lab(samples, deep);
      });
  }
}

Array pixels_from(const Array& samples, ColourSpace space, bool premultiplied) {
  Encoding encoding{
      .space = space, .premultiplied = premultiplied, .deep = samples.dtype == DType::uint16};
  encoding.has_alpha = samples.rank() == 3 && samples.shape[2] > encoding.colours();
  require((encoding.deep || samples.dtype == DType::uint8) && samples.rank() == 3 &&
              samples.shape[2] == encoding.samples(),
          "samples must be uint8 or uint16 of shape (height, width, ", encoding.colours(),
          "), or have one more for alpha; got ", samples.type());
  if (space == ColourSpace::rgb && !encoding.deep && !premultiplied) return samples;
  const Array stored = as_row_major(samples, samples.dtype);
  Array pixels = new_array({DType::uint8, {stored.shape[0], stored.shape[1], encoding.channels()}});
  const int64_t length = stored.shape.from(1).product();
  parallel_ranges(stored.shape[0], length, [&](int64_t begin, int64_t end) {
    std::vector<uint16_t> wide(encoding.deep ? 0 : length);
    for (int64_t y = begin; y < end; ++y) {
      uint8_t* out = pixels.as<uint8_t>() + y * pixels.strides[0];
      if (encoding.deep) {
        encoding.convert(std::span(stored.as<uint16_t>() + y * length, length), out);
        continue;
      }
      const std::span bytes(stored.as<uint8_t>() + y * length, length);
      if (encoding.samples() == 1 && space == ColourSpace::grey) {  // too common to widen
        for (const uint8_t level : bytes) out = std::fill_n(out, 3, level);
        continue;
      }
      std::ranges::transform(bytes, wide.begin(), [](uint8_t byte) { return widened(byte, 8); });
      encoding.convert(wide, out);
    }
  });
  return pixels;
}

}  // namespace ndb
