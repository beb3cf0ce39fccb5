// Rewrites a nest's ops as those that strips have, with the same bits.
#pragma once

#include "ops/nest.h"

namespace ndb::cpu {

// It may add numbers, which are inputs without an array.
Nest lowered(const Nest& nest);

// Whether the condition can hold only where x is NaN, as a gradient's guard does.
bool needs_nan(const Nest& nest, int condition, int x);

inline bool is(const Nest::Value& value, std::string_view name) {
  return value.op != nullptr && value.op->name == name;
}

}  // namespace ndb::cpu
