// The drivers of correlation, of partitioning, and of the draws that are made in float64.
#pragma once

#include "cpu/signal_kernels.h"
#include "ops/backend.h"

namespace ndb::cpu {

void correlate(const Call& call);
void argpartition(const Call& call);

}  // namespace ndb::cpu
