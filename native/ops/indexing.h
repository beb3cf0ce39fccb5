// How a scatter combines a value with what is already there.
#pragma once

#include "ops/attributes.h"

namespace ndb {

// The numbers are those of the `merge` attribute. Repeated positions are merged in order.
enum class Merge : uint8_t { replace, add, multiply, maximum, minimum };

Merge merge_of(const Attributes& attributes);

// A message as an attribute: eight characters to an integer, the first lowest.
Dims packed_text(std::string_view text);
// Fails as the attributes of `check` say.
[[noreturn]] void fail_check(const Attributes& attributes);

}  // namespace ndb
