// From the samples that an image stores to RGB. Colour profiles play no part.
#pragma once

#include <array>
#include <span>

#include "core/array.h"

namespace ndb {

// `darkness` is grey with white at zero. `lab` is CIE L*a*b* under D50, with a* and b* signed.
enum class ColourSpace : uint8_t { grey, rgb, cmyk, ycbcr, lab, darkness };

ColourSpace colour_space_named(std::string_view name);

// How the samples of a pixel describe its colour.
struct Encoding {
  ColourSpace space;
  bool has_alpha = false;  // as the last sample
  bool premultiplied = false;
  bool deep = false;  // whether the low byte of a sample holds anything of its own
  // For YCbCr: the shares of R, G and B in Y, and each sample's codes for none and for all.
  std::array<double, 3> luma{0.299, 0.587, 0.114};
  std::array<double, 6> ranges{0, 255, 128, 255, 128, 255};

  int colours() const;
  int samples() const { return colours() + (has_alpha ? 1 : 0); }
  int channels() const { return has_alpha ? 4 : 3; }

  // Turns 16-bit samples into bytes of RGB, or of RGBA that is not premultiplied.
  void convert(std::span<const uint16_t> from, uint8_t* pixels) const;
};

// A sample of 1 to 16 bits as one of 16.
constexpr uint16_t widened(int sample, int bits) {
  return bits > 8 ? sample << (16 - bits)
                  : 257 * (bits == 8 ? sample : sample * 255 / ((1 << bits) - 1));
}

// Gives RGB or RGBA for uint8 or uint16 samples of shape (height, width, samples).
Array pixels_from(const Array& samples, ColourSpace space, bool premultiplied);

}  // namespace ndb
