// What Fourier transforms and their gradients are written with.
#pragma once

#include "functions/complex.h"
#include "ops/fourier.h"

namespace ndb::functions {

// The three ops, which neither pad nor convert.
inline Value fft_along(const Value& x, int64_t axis, Scaling scaling, bool inverse) {
  return op<"fft">(
      {x}, {{"axis", axis}, {"scaling", static_cast<int64_t>(scaling)}, {"inverse", inverse}});
}
inline Value rfft_along(const Value& x, int64_t axis, Scaling scaling) {
  return op<"rfft">({x}, {{"axis", axis}, {"scaling", static_cast<int64_t>(scaling)}});
}
inline Value irfft_along(const Value& x, int64_t axis, Scaling scaling, int64_t length) {
  return op<"irfft">(
      {x}, {{"axis", axis}, {"scaling", static_cast<int64_t>(scaling)}, {"length", length}});
}

}  // namespace ndb::functions
