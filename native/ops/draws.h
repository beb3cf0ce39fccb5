// What a random op asks of its parameters, on any device.
#pragma once

#include "ops/backend.h"
#include "ops/random/integer_bounds.h"

namespace ndb {

random::IntegerBounds integer_bounds(const Call& call);

// The message for parameters that the op refuses.
inline std::string draw_refusal(const Call& call) {
  return join(call.op.name, ": ", call.op.requirement(call));
}

}  // namespace ndb
