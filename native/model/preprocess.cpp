#include "model/preprocess.h"

#include <cmath>
#include <cstring>
#include <set>

#include "ops/eager.h"

namespace ndb {
namespace {

constexpr int64_t kLongestSide = 1 << 14;

// The place of `value` among the allowed words.
int64_t choice(std::string_view name, std::string_view value, const Words& allowed) {
  const auto found = std::ranges::find(allowed, value);
  if (found != allowed.end()) return found - allowed.begin();
  std::string listed;
  for (const std::string_view word : allowed) listed += join(listed.empty() ? "" : " or ", word);
  fail(NDB_INVALID_VALUE, name, " must be ", listed, ", got ", quoted(value));
}

std::vector<double> numbers_in(std::string_view value) {
  std::vector<double> numbers;
  for (const std::string_view word : split(value, ',')) numbers.push_back(number_in<double>(word));
  return numbers;
}

void check_sides(std::string_view name, const Dims& sides) {
  for (const int64_t side : sides) {
    require(side >= 1 && side <= kLongestSide, name, " must be from 1 to ", kLongestSide, ", got ",
            side);
  }
}

// Pillow's conversion: the luma of ITU-R 601, in 16 bits of fraction.
Array greyscale(const Array& pixels) {
  const Array colour = as_row_major(pixels, DType::uint8);
  Array grey = new_array({DType::uint8, {pixels.shape[0], pixels.shape[1], 1}});
  const uint8_t* rgb = colour.as<uint8_t>();
  for (uint8_t& level : std::span(grey.as<uint8_t>(), grey.count())) {
    level = static_cast<uint8_t>((rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 0x8000) >> 16);
    rgb += 3;
  }
  return grey;
}

}  // namespace

Preprocess::Preprocess(std::span<const std::string_view> settings) {
  std::set<std::string_view> names;
  for (const std::string_view setting : settings) {
    const Words parts = split(setting, '=');
    if (parts.size() != 2) fail(NDB_INVALID_VALUE, "expected name=value, got ", quoted(setting));
    read(parts[0], parts[1]);
    require(names.insert(parts[0]).second, "preprocessing sets ", parts[0], " twice");
    text_ += join(text_.empty() ? "" : " ", setting);
  }
  for (const char* name : {"size", "filter", "scale", "mean", "std", "channels", "layout"})
    require(names.contains(name), "preprocessing lacks ", name);
  const bool cropped = !names.contains("longest");
  require(names.contains("crop") == cropped && names.contains("crop_rounding") == cropped,
          "preprocessing needs either crop and crop_rounding, or longest");
  require(!cropped || !names.contains("canvas"),
          "a canvas is for preprocessing that keeps the whole picture, so it needs longest");
  check_geometry(cropped);
  check_values();
}

void Preprocess::check_geometry(bool cropped) const {
  check_sides("size", size_);
  if (!cropped) {
    require(size_.size() == 1, "with longest, size is the shorter side alone");
    check_sides("longest", {longest_});
    check_sides("canvas", canvas_);
    return;
  }
  require(crop_.size() == 2 && (size_.size() == 1 || size_.size() == 2),
          "preprocessing needs a size of one or two lengths, and a crop of two");
  for (int axis = 0; axis < 2; ++axis) {
    require(crop_[axis] >= 1 && crop_[axis] <= size_[axis % size_.size()], "crop ", crop_,
            " does not fit within size ", size_);
  }
}

void Preprocess::check_values() const {
  require(layout_ != Layout::plane || channels() == 1, "layout HW needs channels=grey");
  require(std::ssize(mean_) == channels(), "mean needs one number for each channel: ", channels());
  require(std::ssize(std_) == channels(), "std needs one number for each channel: ", channels());
  for (int channel = 0; channel < channels(); ++channel) {
    require(std::isfinite((255 * scale_ - mean_[channel]) / std_[channel]) &&
                std::isfinite(std_[channel]),
            "scale, mean and std must be finite, and std not zero");
  }
}

void Preprocess::read(std::string_view name, std::string_view value) {
  if (name == "size") {
    size_ = parse_dims(value);
  } else if (name == "crop") {
    crop_ = parse_dims(value);
  } else if (name == "crop_rounding") {
    crop_rounds_to_even_ = choice(name, value, {"down", "even"}) == 1;
  } else if (name == "longest") {
    longest_ = number_in<int64_t>(value);
  } else if (name == "canvas") {
    canvas_ = parse_dims(value);
    require(canvas_.size() == 2, "a canvas has a height and a width, got ", quoted(value));
  } else if (name == "filter") {
    filter_ = filter_named(value);
  } else if (name == "scale") {
    scale_ = number_in<double>(value);
  } else if (name == "mean") {
    mean_ = numbers_in(value);
  } else if (name == "std") {
    std_ = numbers_in(value);
  } else if (name == "channels") {
    colours_ = static_cast<Colours>(choice(name, value, {"RGB", "BGR", "grey"}));
  } else if (name == "layout") {
    layout_ = static_cast<Layout>(choice(name, value, {"CHW", "HWC", "HW"}));
  } else if (name == "alpha") {
    alpha_ = alpha_named(value);
  } else {
    fail(NDB_INVALID_VALUE, "unknown preprocessing setting ", quoted(name));
  }
}

Dims Preprocess::shape_for(const Dims& sides) const {
  if (layout_ == Layout::plane) return sides;
  return channels_last() ? Dims{sides[0], sides[1], channels()}
                         : Dims{channels(), sides[0], sides[1]};
}

std::optional<Dims> Preprocess::sample_shape() const {
  const Dims& sides = crop_.empty() ? canvas_ : crop_;
  return sides.empty() ? std::nullopt : std::optional(shape_for(sides));
}

Dims Preprocess::sample_size(const Dims& image) const {
  if (!crop_.empty()) return crop_;
  return canvas_.empty() ? whole_size(image) : canvas_;
}

Extent Preprocess::centred(int64_t length, int axis) const {
  const int64_t spare = length - crop_[axis];
  // Half of an odd number is a tie, which goes up to an even offset when the remainder is 3.
  return {length, spare / 2 + (crop_rounds_to_even_ && spare % 4 == 3 ? 1 : 0), crop_[axis]};
}

// These are the roundings of transformers' processor for DETR.
Dims Preprocess::whole_size(const Dims& image) const {
  const int narrow = image[1] < image[0] ? 1 : 0;
  const auto shorter = static_cast<double>(image[narrow]);
  const auto longer = static_cast<double>(image[1 - narrow]);
  auto wanted = static_cast<double>(size_[0]);
  const auto limit = static_cast<double>(longest_);
  if (longer / shorter * wanted > limit) wanted = limit * shorter / longer;
  Dims sides = image.first(2);
  if (std::nearbyint(wanted) != shorter) {
    sides[narrow] = std::max<int64_t>(std::llrint(wanted), 1);
    sides[1 - narrow] = std::max<int64_t>(static_cast<int64_t>(wanted * longer / shorter), 1);
  }
  for (int axis = 0; axis < canvas_.size(); ++axis) {
    if (sides[axis] <= canvas_[axis]) continue;
    const int other = 1 - axis;
    sides[other] = std::clamp<int64_t>(canvas_[axis] * image[other] / image[axis], 1, sides[other]);
    sides[axis] = canvas_[axis];
  }
  return sides;
}

std::array<Extent, 2> Preprocess::placement(const Dims& image) const {
  if (crop_.empty()) {
    const Dims sides = whole_size(image);
    return {Extent{sides[0]}, Extent{sides[1]}};
  }
  const int64_t shorter = std::min(image[0], image[1]);
  const auto side = [&](int axis) {
    return centred(size_.size() == 2 ? size_[axis] : size_[0] * image[axis] / shorter, axis);
  };
  return {side(0), side(1)};
}

Array Preprocess::normalized(const Array& bytes, DType dtype) const {
  Array sample = new_array({dtype, shape_for(bytes.shape.first(2))});
  const int64_t count = bytes.shape.first(2).product();
  const int64_t depth = channels();
  const int64_t pixel_stride = channels_last() ? depth : 1;
  with_float_type(dtype, [&]<class T>(T) {
    for (int channel = 0; channel < depth; ++channel) {
      std::array<T, 256> by_byte;
      for (int byte = 0; byte < 256; ++byte)
        by_byte[byte] = static_cast<T>((byte * scale_ - mean_[channel]) / std_[channel]);
      const uint8_t* from =
          bytes.as<uint8_t>() + (colours_ == Colours::bgr ? 2 - channel : channel);
      T* to = sample.as<T>() + channel * (channels_last() ? 1 : count);
      for (int64_t pixel = 0; pixel < count; ++pixel)
        to[pixel * pixel_stride] = by_byte[from[pixel * depth]];
    }
  });
  return sample;
}

Array Preprocess::on_canvas(const Array& sample) const {
  if (canvas_.empty()) return sample;
  const Dims shape = shape_for(canvas_);
  if (sample.shape == shape) return sample;
  Array canvas = new_array({sample.dtype, shape});
  View corner = canvas;
  const int rows = layout_ == Layout::channels_first ? 1 : 0;
  for (int axis = rows; axis < rows + 2 && sample.rank() == shape.size(); ++axis)
    corner = corner.narrowed(axis, 0, std::min(sample.shape[axis], shape[axis]));
  require(corner.shape == sample.shape, "a sample of shape ", sample.shape,
          " does not fit the model's canvas of shape ", shape);
  std::memset(canvas.data, 0, canvas.type().bytes());
  copy_elements(sample, corner);
  return canvas;
}

Array Preprocess::apply(const Array& image, DType dtype) const {
  const Array pixels = to_rgb(image, alpha_);
  const auto [rows, columns] = placement(pixels.shape);
  const Array bytes = resize(channels() == 1 ? greyscale(pixels) : pixels, rows, columns, filter_);
  if (is_float(dtype)) return on_canvas(normalized(bytes, dtype));
  require(scale_ == 1 && std::ranges::count(mean_, 0) == channels() &&
              std::ranges::count(std_, 1) == channels() && dtype != DType::int8 &&
              dtype != DType::boolean,
          "the model takes ", dtype, " pixels, so they must fit unchanged: scale 1, mean 0, std 1");
  return on_canvas(as_row_major(normalized(bytes, DType::float32), dtype));
}

}  // namespace ndb
