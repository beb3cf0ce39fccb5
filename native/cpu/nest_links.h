// What a nest computes, as its tiles will: which values are needed, and which stay in registers.
#pragma once

#include "cpu/nest_kernels.h"
#include "ops/nest.h"

namespace ndb::cpu {

struct NestLink {
  int value;
  std::vector<int> operands;
  std::optional<StripOp> cheap;
};

// In order. A gradient guards most of its products, as `where(isnan(x) & why, 0, x)`. Without
// `guards` each of those is x, and checks tell whether any such x was NaN.
std::vector<NestLink> links_of(const Nest& nest, bool guards);

Reducer reducer_of(const Op& reduction);

}  // namespace ndb::cpu
