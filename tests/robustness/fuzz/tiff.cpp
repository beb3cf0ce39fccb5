// A TIFF is refused, or else its parts and pixels are made within the memory that it was given.
#include <cstdlib>

#include "images/tiff_parts.h"
#include "images/tiff_pixels.h"

using namespace ndb;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr int64_t kMostBytes = 1 << 18;
  try {
    const tiff::Layout layout({data, size});
    int64_t bytes = 0;
    for (const int plane : layout.planes())
      bytes = std::max(bytes, layout.rows_per_plane() * layout.row_bytes(plane));
    if (bytes > kMostBytes) return 0;
    // Stands in for what a library would unpack.
    const std::vector<uint8_t> samples(bytes, 0xFF);
    const std::vector<tiff::Bytes> unpacked(parts_of(layout).size(), samples);
    if (pixels_of(layout, unpacked).shape.first(2) != Dims{layout.height, layout.width})
      std::abort();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
