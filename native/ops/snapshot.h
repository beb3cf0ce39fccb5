// Immutable arrays, shared by content. Programs traced for different shapes find each other's
// weights this way, however the weights were computed.
#pragma once

#include "core/array.h"

namespace ndb {

// A read-only array of the present values, which no later write can change.
Array snapshot(const Array& array);

// The same without a copy, for a new row-major array that nothing else refers to.
Array freeze(Array array);

}  // namespace ndb
