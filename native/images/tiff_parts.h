// A TIFF's compressed data, as files so plain that any library reads them alike. Each language's
// image library then only decompresses; the two disagree about most of what samples mean.
#pragma once

#include "images/tiff_layout.h"

namespace ndb::tiff {

// None without compression, a JPEG for each segment of JPEG, or else a grey TIFF for each plane.
int64_t part_count(const Layout& layout);

// The files, as vectors of uint8, by plane and then by segment.
std::vector<Array> parts_of(const Layout& layout);

// For a file that stores each byte's low bit first.
constexpr uint8_t reversed(uint8_t byte) {
  int bits = byte >> 4 | (byte & 0x0F) << 4;
  bits = (bits & 0xCC) >> 2 | (bits & 0x33) << 2;
  return (bits & 0xAA) >> 1 | (bits & 0x55) << 1;
}

}  // namespace ndb::tiff
