// The geometry of a window sliding over the spatial axes of (samples, channels, space...).
#pragma once

#include "ops/attributes.h"

namespace ndb {

// Every member has one entry per spatial axis.
struct Window {
  Dims size;
  Dims stride;
  Dims dilation;
  Dims before;  // padding
  Dims after;
  Dims input;  // lengths
  Dims output;

  // Reads and checks `stride`, `dilation`, `before` and `after`. Pooling may add `overhang`: room
  // past the padding that only lets a last, partial window start.
  Window(const Attributes& attributes, const Dims& image_shape, const Dims& window_size);

  int rank() const { return size.size(); }
  Dims result_shape(int64_t samples, int64_t channels) const;
};

}  // namespace ndb
