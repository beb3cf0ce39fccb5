// Pads an image without copying its middle. Only the pixels under windows that reach the padding
// are copied, with the image's own strides, so that every window has the same segments wherever it
// lies.
#pragma once

#include "core/array.h"
#include "ops/window.h"

namespace ndb::cpu {

struct Borders {
  // Nothing if a copy of the whole would do as well.
  static std::optional<Borders> of(const View& image, const Window& window);

  const int64_t* window_offsets;  // of each window's first element, from the image's
  std::shared_ptr<Buffer> buffer;
};

}  // namespace ndb::cpu
