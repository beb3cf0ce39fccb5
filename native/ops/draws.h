// What a random op asks of its parameters, on any device.
#pragma once

#include "ops/backend.h"
#include "ops/random/integer_bounds.h"

namespace ndb {

random::IntegerBounds integer_bounds(const Call& call);

}  // namespace ndb
