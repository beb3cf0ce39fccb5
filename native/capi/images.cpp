#include "capi/guard.h"
#include "images/formats.h"
#include "images/tiff_parts.h"
#include "images/tiff_pixels.h"
#include "model/preprocess.h"

using namespace ndb;

namespace {

tiff::Bytes file_of(const void* data, int64_t bytes) {
  return span_of(static_cast<const uint8_t*>(data), bytes);
}

}  // namespace

const char* ndb_image_format(const void* start, int64_t bytes) {
  return guarded([&] {
    const auto text = span_of(static_cast<const char*>(start), bytes);
    return image_format({text.data(), text.size()});
  });
}

ndb_status ndb_image_check_size(int64_t height, int64_t width) {
  return guarded([&] { check_image_size(height, width); });
}

ndb_array* ndb_image_from_samples(const ndb_array* samples, const char* colours,
                                  bool premultiplied) {
  return guarded([&] {
    return new ndb_array(
        pixels_from(host_pixels(samples), colour_space_named(text_of(colours)), premultiplied));
  });
}

ndb_status ndb_image_check_pixels(const ndb_array* pixels) {
  return guarded([&] { check_image_array(required(pixels).array); });
}

ndb_array* ndb_image_to_rgb(const ndb_array* pixels, const char* alpha) {
  return guarded(
      [&] { return new ndb_array(to_rgb(host_pixels(pixels), alpha_named(text_of(alpha)))); });
}

ndb_array* ndb_image_resize(const ndb_array* pixels, int64_t height, int64_t width,
                            const char* filter) {
  return guarded([&] {
    return new ndb_array(
        resize(host_pixels(pixels), {height}, {width}, filter_named(text_of(filter))));
  });
}

ndb_array* ndb_image_prepare(const ndb_array* pixels, const char* settings, ndb_dtype dtype) {
  return guarded([&] {
    const Preprocess steps(split(text_of(settings), ' '));
    return new ndb_array(steps.apply(host_pixels(pixels), dtype_numbered(dtype)));
  });
}

ndb_status ndb_image_prepared_size(const char* settings, int64_t height, int64_t width,
                                   int64_t* size) {
  return guarded([&] {
    const Preprocess steps(split(text_of(settings), ' '));
    check_shape({height, width});
    check_pixels({nullptr, DType::uint8, {height, width, 3}, {0, 0, 0}});
    std::ranges::copy(steps.sample_size({height, width}), span_of(size, 2).begin());
  });
}

ndb_status ndb_tiff_describe(const void* file, int64_t bytes, ndb_tiff_info* info) {
  return guarded([&] {
    const tiff::Layout layout(file_of(file, bytes));
    required(info) = {part_count(layout), layout.orientation, layout.compression.name};
  });
}

ndb_status ndb_tiff_split(const void* file, int64_t bytes, ndb_array** parts, int64_t part_count) {
  return guarded(
      [&] { hand_over(parts_of(tiff::Layout(file_of(file, bytes))), span_of(parts, part_count)); });
}

ndb_array* ndb_tiff_join(const void* file, int64_t bytes, const ndb_array* const* unpacked,
                         int64_t part_count) {
  return guarded([&] {
    const tiff::Layout layout(file_of(file, bytes));
    const std::vector<Array> arrays = arrays_of(unpacked, part_count);
    std::vector<tiff::Bytes> samples;
    for (const Array& array : arrays) {
      require(array.dtype == DType::uint8 && array.is_row_major() && array.device == Device::cpu,
              "a part's samples must be row-major uint8 on the host");
      samples.push_back(file_of(array.data, array.count()));
    }
    return new ndb_array(pixels_of(layout, samples));
  });
}
