// From a photograph's pixels to a network's input.
#pragma once

#include <array>

#include "core/words.h"
#include "images/pixels.h"
#include "model/resize.h"

namespace ndb {

class Preprocess {
 public:
  // From the words of a manifest's `preprocess` line, after the first.
  explicit Preprocess(std::span<const std::string_view> settings);

  const std::string& text() const { return text_; }
  bool channels_last() const { return layout_ == Layout::channels_last; }

  // Nothing if it follows the photograph.
  std::optional<Dims> sample_shape() const;

  // The height and width of the sample for an image of this shape.
  Dims sample_size(const Dims& image) const;

  // For the rows and the columns of an image of this shape: their resized length, and the part
  // that the sample holds.
  std::array<Extent, 2> placement(const Dims& image) const;

  // For pixels in a form that `to_rgb` takes. Each value is (byte * scale - mean) / std, computed
  // in float64 and rounded once.
  Array apply(const Array& image, DType dtype) const;

  // The sample in the top left corner of the canvas, amid zeros, if there is a canvas.
  Array on_canvas(const Array& sample) const;

 private:
  enum class Colours : uint8_t { rgb, bgr, grey };
  enum class Layout : uint8_t { channels_first, channels_last, plane };

  void read(std::string_view name, std::string_view value);
  void check_geometry(bool cropped) const;
  void check_values() const;
  int channels() const { return colours_ == Colours::grey ? 1 : 3; }
  Dims shape_for(const Dims& sides) const;
  Extent centred(int64_t length, int axis) const;
  Dims whole_size(const Dims& image) const;
  Array normalized(const Array& bytes, DType dtype) const;

  std::string text_;
  Dims size_;  // the shorter side, or height and width
  Dims crop_;  // empty if the whole picture is kept
  bool crop_rounds_to_even_ = false;
  int64_t longest_ = 0;  // the limit on a whole picture's longer side
  Dims canvas_;          // empty if there is no padding
  Filter filter_ = Filter::bilinear;
  double scale_ = 1;
  std::vector<double> mean_;
  std::vector<double> std_;
  Colours colours_ = Colours::rgb;
  Layout layout_ = Layout::channels_first;
  Alpha alpha_ = Alpha::white;
};

}  // namespace ndb
