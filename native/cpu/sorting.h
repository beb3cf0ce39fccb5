// Sorting, for other drivers.
#pragma once

#include "core/array.h"

namespace ndb::cpu {

// A stable sort. `out` takes the first values or positions, as many as its axis is long.
void sort_along(const View& in, const View& out, int axis, bool descending, bool gives_positions);

}  // namespace ndb::cpu
