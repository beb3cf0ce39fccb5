#include "images/pixels.h"

#include "core/thread_pool.h"
#include "core/words.h"
#include "images/colours.h"
#include "ops/eager.h"

namespace ndb {
namespace {

// Each level is `(level * alpha + 255 * (255 - alpha)) / 255`, to nearest.
Array over_white(const Array& given) {
  const Array rgba = as_row_major(given, DType::uint8);
  Array rgb = new_array({DType::uint8, {rgba.shape[0], rgba.shape[1], 3}});
  parallel_ranges(rgb.count() / 3, 3, [&](int64_t begin, int64_t end) {
    const uint8_t* from = rgba.as<uint8_t>() + 4 * begin;
    uint8_t* to = rgb.as<uint8_t>() + 3 * begin;
    for (int64_t pixel = begin; pixel < end; ++pixel, from += 4) {
      for (int channel = 0; channel < 3; ++channel)
        *to++ = 255 - ((255U - from[channel]) * from[3] + 127) / 255;
    }
  });
  return rgb;
}

}  // namespace

Alpha alpha_named(std::string_view name) {
  require(name == "white" || name == "drop", "alpha must be white or drop, got ", quoted(name));
  return name == "white" ? Alpha::white : Alpha::drop;
}

void check_image_size(int64_t height, int64_t width) {
  constexpr int64_t kMostPixels = int64_t{1} << 28;
  constexpr int64_t kLongestSide = int64_t{1} << 20;
  require(height > 0 && width > 0, "it has no pixels");
  require(std::max(height, width) <= kLongestSide && height * width <= kMostPixels, width, " by ",
          height, " pixels are more than the limit of ", kMostPixels, ", or of ", kLongestSide,
          " on one side");
}

void check_image_array(const View& pixels) {
  require((pixels.dtype == DType::uint8 || pixels.dtype == DType::uint16) && pixels.count() > 0 &&
              (pixels.rank() == 2 || (pixels.rank() == 3 && pixels.shape[2] <= 4)),
          "an image array must be uint8 or uint16, of shape (height, width) or (height, width, "
          "channels), and not empty; got ",
          pixels.dtype, " of shape ", pixels.shape, ". Give prepared samples to classify");
}

Array to_rgb(const Array& pixels, Alpha alpha) {
  check_image_array(pixels);
  Array image = pixels;
  if (image.rank() == 2) {
    image.shape.push_back(1);
    image.strides.push_back(1);
  }
  const bool grey = image.shape[2] < 3;
  if (alpha == Alpha::drop) image = image.viewed(image.narrowed(2, 0, grey ? 1 : 3));
  image = pixels_from(image, grey ? ColourSpace::grey : ColourSpace::rgb, false);
  return image.shape[2] == 3 ? image : over_white(image);
}

}  // namespace ndb
