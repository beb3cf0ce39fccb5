// The pixels that a model sees: three bytes each, whatever form they were given in.
#pragma once

#include "core/array.h"

namespace ndb {

// Whether transparent pixels are laid over white, or show the colour that is stored for them.
enum class Alpha : uint8_t { white, drop };

Alpha alpha_named(std::string_view name);

// A small file can claim any size.
void check_image_size(int64_t height, int64_t width);

// Accepts uint8 or uint16 of shape (height, width), or (height, width, channels) with grey or RGB
// and then perhaps alpha.
void check_image_array(const View& pixels);

// For any such array. The result may be a view of it.
Array to_rgb(const Array& pixels, Alpha alpha);

}  // namespace ndb
