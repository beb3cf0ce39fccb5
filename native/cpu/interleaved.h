// Many products of a matrix and a vector, each with the bits that it has alone.
#pragma once

#include "ops/backend.h"

namespace ndb::cpu {

// The vectors are the left operand's rows, and the matrices are the right operand's, transposed.
void multiply_interleaved(const Call& call);

}  // namespace ndb::cpu
