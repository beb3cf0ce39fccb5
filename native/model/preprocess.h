// From a photograph's pixels to a network's input.
#pragma once

#include <array>

#include "core/words.h"
#include "model/resize.h"

namespace ndb {

class Preprocess {
 public:
  // From the words of a manifest's `preprocess` line, after the first.
  explicit Preprocess(std::span<const std::string_view> settings);

  Dims sample_shape() const;

  // Each value is (byte * scale - mean) / std, computed in float64 and rounded once.
  Array apply(const Array& pixels, DType dtype) const;

 private:
  void read(std::string_view name, std::string_view value);
  Extent centred(int64_t length, int axis) const;

  Dims size_;  // the shorter side, or height and width
  Dims crop_;
  bool crop_rounds_to_even_ = false;
  Filter filter_ = Filter::bilinear;
  double scale_ = 1;
  std::array<double, 3> mean_{0, 0, 0};
  std::array<double, 3> std_{1, 1, 1};
  bool bgr_ = false;
  bool channels_last_ = false;
};

}  // namespace ndb
