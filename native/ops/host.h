// Short ways that the CPU back end offers for arrays that are not traced. Each gives the bits of
// the ops that a program would run instead.
#pragma once

#include "ops/backend.h"

namespace ndb::host {

// For a chain whose output overlaps no input.
void run(const Chain& chain);

// `sum`, `prod`, `max` or `min` of a chain's output, which is not empty and has no memory. It gives
// false, and does nothing, where storing that output would be no slower.
bool reduce(const Op& op, const Chain& terms, const Dims& axes, const View& out);

// Gives these places of each line what sorting along the last axis would, and the last place NaN
// if there is one. It leaves the others unset. `out` is row-major, and the places increase.
void sort_at(const View& in, std::span<const int64_t> places, const View& out);

// The values at the positions that `argpartition` gives. `out` is row-major, and not empty.
void partition(const View& in, int64_t axis, int64_t kth, const View& out);

}  // namespace ndb::host
