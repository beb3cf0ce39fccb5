// Conversion between element types.
#pragma once

#include "ops/lanes.h"

namespace ndb::lanes {

// As in C, except where C leaves the result undefined: a float outside an integer type's range
// saturates, and NaN becomes zero, on every processor.
template <class To, class From>
NDB_LANE To convert(From x) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !kIsBool<To>) {
    using Unsigned = std::make_unsigned_t<To>;
    constexpr auto kLargest = static_cast<To>(Unsigned(-1) >> (std::is_signed_v<To> ? 1 : 0));
    constexpr auto kSmallest = static_cast<To>(~kLargest);
    if (is_nan(x)) return 0;
    if (x <= static_cast<From>(kSmallest)) return kSmallest;
    if (x >= static_cast<From>(kLargest)) return kLargest;
  }
  return static_cast<To>(x);
}

}  // namespace ndb::lanes
