#pragma once

#include "ops/backend.h"

namespace ndb::cpu {

// Gives false, and does nothing, unless a nest would be faster. Without a reduction, `out` is the
// chain's output. With one, both are row-major floats, and the reduced axes of `out` have length 1.
bool run_as_nest(const Chain& chain, const Op* reduction, const View& out);

}  // namespace ndb::cpu
