// The product of two vectors, whose terms are summed as a reduction's are.
#pragma once

#include "ops/backend.h"

namespace ndb::cpu {

void dot(const View& left, const View& right, const View& out);
// Null unless both are short and contiguous.
std::unique_ptr<PreparedKernel> prepare_dot(const Call& call);

}  // namespace ndb::cpu
