// Stacks of matrices so small that one vector holds several rows of results.
#pragma once

#include "cpu/kernels.h"

namespace ndb::cpu {

// Gives false, and does nothing, unless they are that small. They have no epilogue.
bool multiply_tiny(SmallProducts products, int64_t count, DType dtype);

}  // namespace ndb::cpu
