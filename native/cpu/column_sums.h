// Nests that add up long columns of what they compute, as batch norm and its gradient do.
#pragma once

#include "ops/backend.h"

namespace ndb::cpu {

// Whether it sums over all axes but the last, and nothing in it reads those sums.
bool sums_columns(const Nest& nest);

std::unique_ptr<PreparedKernel> prepare_column_sums(const Nest& nest);

}  // namespace ndb::cpu
