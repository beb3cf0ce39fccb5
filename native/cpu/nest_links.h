// What a nest computes, as its tiles will: which values are needed, and which stay in registers.
#pragma once

#include "cpu/nest_kernels.h"
#include "cpu/tiling.h"

namespace ndb::cpu {

struct NestLink {
  int value;
  std::vector<int> operands;
  std::optional<StripOp> cheap;
  SumOf terms = SumOf::elements;
  // A `where` that compares its first two operands in this way. It gives the third, or the fourth.
  StripOp test = StripOp::none;
};

// In order. A gradient guards most of its products, as `where(isnan(x) & why, 0, x)`. Without
// `guards` each of those is x, and checks tell whether any such x was NaN.
std::vector<NestLink> links_of(const Tiling& tiling, bool guards);

// Whether one strip can hold both values in turn.
bool share_strips(const Tiling& tiling, const NestLink& a, const NestLink& b);

// Whether it is an `argmax` or an `argmin`.
inline bool finds_position(const Nest::Value& value) {
  return value.reduced != 0 && !is_float(value.dtype);
}

Reducer reducer_of(const Op& reduction);

}  // namespace ndb::cpu
