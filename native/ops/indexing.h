// How a scatter combines a value with what is already there.
#pragma once

#include "ops/attributes.h"

namespace ndb {

// The numbers are those of the `merge` attribute. Repeated positions are merged in order.
enum class Merge : uint8_t { replace, add, multiply, maximum, minimum };

Merge merge_of(const Attributes& attributes);

}  // namespace ndb
