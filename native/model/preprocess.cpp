#include "model/preprocess.h"

#include <cmath>
#include <set>

#include "ops/eager.h"

namespace ndb {
namespace {

constexpr int64_t kLongestSide = 1 << 14;

// Whether `value` is the second of two allowed words.
bool choice(std::string_view name, std::string_view value, std::string_view first,
            std::string_view second) {
  if (value != first && value != second)
    fail(NDB_INVALID_VALUE, name, " must be ", first, " or ", second, ", got ", quoted(value));
  return value == second;
}

std::array<double, 3> per_channel(std::string_view name, std::string_view value) {
  const Words words = split(value, ',');
  require(words.size() == 3, name, " needs one number for each of 3 channels");
  return {number_in<double>(words[0]), number_in<double>(words[1]), number_in<double>(words[2])};
}

}  // namespace

Preprocess::Preprocess(std::span<const std::string_view> settings) {
  constexpr size_t kSettings = 9;
  std::set<std::string_view> names;
  for (const std::string_view setting : settings) {
    const Words parts = split(setting, '=');
    if (parts.size() != 2) fail(NDB_INVALID_VALUE, "expected name=value, got ", quoted(setting));
    read(parts[0], parts[1]);
    names.insert(parts[0]);
  }
  require(names.size() == kSettings && settings.size() == kSettings,
          "preprocessing needs each of its ", kSettings, " settings once");
  require(crop_.size() == 2 && (size_.size() == 1 || size_.size() == 2),
          "preprocessing needs a size of one or two lengths, and a crop of two");
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t side = size_[axis % size_.size()];
    require(side >= 1 && side <= kLongestSide, "size must be from 1 to ", kLongestSide, ", got ",
            side);
    require(crop_[axis] >= 1 && crop_[axis] <= side, "crop ", crop_, " does not fit within size ",
            size_);
  }
  for (int channel = 0; channel < 3; ++channel) {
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
    crop_rounds_to_even_ = choice(name, value, "down", "even");
  } else if (name == "filter") {
    filter_ = filter_named(value);
  } else if (name == "scale") {
    scale_ = number_in<double>(value);
  } else if (name == "mean") {
    mean_ = per_channel(name, value);
  } else if (name == "std") {
    std_ = per_channel(name, value);
  } else if (name == "channels") {
    bgr_ = choice(name, value, "RGB", "BGR");
  } else if (name == "layout") {
    channels_last_ = choice(name, value, "CHW", "HWC");
  } else {
    fail(NDB_INVALID_VALUE, "unknown preprocessing setting ", quoted(name));
  }
}

Dims Preprocess::sample_shape() const {
  return channels_last_ ? Dims{crop_[0], crop_[1], 3} : Dims{3, crop_[0], crop_[1]};
}

Extent Preprocess::centred(int64_t length, int axis) const {
  const int64_t spare = length - crop_[axis];
  // Half of an odd number is a tie, which goes up to an even offset when the remainder is 3.
  return {length, spare / 2 + (crop_rounds_to_even_ && spare % 4 == 3 ? 1 : 0), crop_[axis]};
}

Array Preprocess::apply(const Array& pixels, DType dtype) const {
  check_pixels(pixels);
  require(pixels.shape[2] == 3, "an image must have 3 channels, got ", pixels.shape[2]);
  const int64_t shorter = std::min(pixels.shape[0], pixels.shape[1]);
  const auto side = [&](int axis) {
    return centred(size_.size() == 2 ? size_[axis] : size_[0] * pixels.shape[axis] / shorter, axis);
  };
  const Array resized = resize(pixels, side(0), side(1), filter_);

  Array sample = new_array({dtype, sample_shape()});
  const int64_t count = crop_.product();
  const int64_t pixel_stride = channels_last_ ? 3 : 1;
  with_float_type(dtype, [&]<class T>(T) {
    for (int channel = 0; channel < 3; ++channel) {
      std::array<T, 256> by_byte;
      for (int byte = 0; byte < 256; ++byte)
        by_byte[byte] = static_cast<T>((byte * scale_ - mean_[channel]) / std_[channel]);
      const uint8_t* from = resized.as<uint8_t>() + (bgr_ ? 2 - channel : channel);
      T* to = sample.as<T>() + channel * (channels_last_ ? 1 : count);
      for (int64_t pixel = 0; pixel < count; ++pixel)
        to[pixel * pixel_stride] = by_byte[from[pixel * 3]];
    }
  });
  return sample;
}

}  // namespace ndb
