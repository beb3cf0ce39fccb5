// What the ops of Fourier transforms share.
#pragma once

#include <cmath>

#include "ops/attributes.h"

namespace ndb {

// The attribute `scaling`: what the sums are divided by, in terms of the transform's length.
enum class Scaling : uint8_t { none, root, length };

inline Scaling scaling_of(const Attributes& attributes) {
  return static_cast<Scaling>(attributes.list("scaling", 1, 0, 2)[0]);
}

inline double factor_of(Scaling scaling, int64_t length) {
  const auto whole = static_cast<double>(length);
  return scaling == Scaling::none ? 1 : 1 / (scaling == Scaling::root ? std::sqrt(whole) : whole);
}

}  // namespace ndb
