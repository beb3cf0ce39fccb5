// A detector's box, as suppression compares them.
#pragma once

#include "ops/lanes.h"

namespace ndb {

// For `overlap`, T may be a vector, with a box in each lane.
template <class T>
struct Box {
  T left, top, right, bottom;
  int64_t category;

  NDB_LANE T area() const { return (right - left) * (bottom - top); }

  // Intersection over union. A box whose corners are the wrong way round meets nothing.
  NDB_LANE T overlap(const Box& other) const {
    const T width = lanes::at_most(right, other.right) - lanes::at_least(left, other.left);
    const T height = lanes::at_most(bottom, other.bottom) - lanes::at_least(top, other.top);
    return lanes::select<T>((width <= 0) | (height <= 0), T{},
                            width * height / (area() + other.area() - width * height));
  }

  NDB_LANE bool hides(const Box& worse, T threshold) const {
    return category == worse.category && overlap(worse) > threshold;
  }
};

}  // namespace ndb
