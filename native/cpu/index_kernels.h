// The innermost loops that make or check positions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/dtype.h"

namespace ndb::cpu {

struct IndexedAxis {
  int64_t length;
  int64_t stride;
  int64_t wrap;  // added to a negative index: the length, or zero if the indices are unsigned
};

// Where each line first holds its own value from `sought`, or 0 if nowhere. NaN matches NaN.
using Locator = void (*)(const std::byte* values, int64_t length, int64_t lines,
                         const std::byte* sought, int64_t* positions);

struct IndexKernels {
  void (*iota)(int64_t* out, int64_t begin, int64_t end);
  // Writes the offset of each index, or adds it. Gives false if an index is out of range.
  bool (*offsets)(const int64_t* indices, int64_t step, int64_t count, IndexedAxis, bool adds,
                  int64_t* out);
  // Writes the positions of at most `room` true flags, and gives their number.
  int64_t (*find)(const uint8_t* flags, int64_t begin, int64_t end, int64_t* out, int64_t room);
  std::array<Locator, kRealDTypeCount> locate;
};

}  // namespace ndb::cpu
