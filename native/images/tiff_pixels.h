// Putting a TIFF's picture together.
#pragma once

#include "images/tiff_layout.h"

namespace ndb::tiff {

// RGB or RGBA, not yet upright. `unpacked` has the row-major samples of each of `parts_of`.
Array pixels_of(const Layout& layout, std::span<const Bytes> unpacked);

}  // namespace ndb::tiff
