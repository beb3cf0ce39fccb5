// Resizing of 8-bit images that gives Pillow's bytes, which is what models were trained on.
#pragma once

#include "core/array.h"

namespace ndb {

// The last is not Pillow's, but the nearest neighbour of Java's Graphics2D.drawImage.
enum class Filter : uint8_t { nearest, box, bilinear, hamming, bicubic, lanczos, java2d };

Filter filter_named(std::string_view name);

// One axis of the result: its full length, and the part of it that is wanted.
struct Extent {
  int64_t length;
  int64_t first = 0;
  int64_t count = length;
};

// Refuses anything but non-empty uint8 pixels of shape (height, width, channels).
void check_pixels(const View& pixels);

// Only the wanted part is computed.
Array resize(const Array& pixels, Extent height, Extent width, Filter filter);

}  // namespace ndb
