// The innermost loop of box suppression.
#pragma once

#include <cstdint>

#include "ops/box.h"

namespace ndb::cpu {

// Boxes by coordinate, enough of them for the widest vector.
template <class T>
struct BoxGroup {
  static constexpr int kBoxes = 16;
  T left[kBoxes], top[kBoxes], right[kBoxes], bottom[kBoxes];
  int64_t category[kBoxes];
};

// Whether any of the first `count` boxes hides this one.
template <class T>
using HidingKernel = bool (*)(const BoxGroup<T>*, int64_t count, const Box<T>&, T threshold);

struct BoxKernels {
  HidingKernel<float> floats;
  HidingKernel<double> doubles;
};

}  // namespace ndb::cpu
