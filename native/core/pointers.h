// Pointers and counts from a caller of the C ABI.
#pragma once

#include <span>

#include "core/error.h"

namespace ndb {

template <class T>
T& required(T* pointer) {
  if (pointer == nullptr) fail(NDB_INVALID_VALUE, "a required pointer is null");
  return *pointer;
}

template <class T>
std::span<T> span_of(T* first, int64_t count) {
  require(count >= 0, "a count is negative");
  return count == 0 ? std::span<T>() : std::span<T>(&required(first), count);
}

}  // namespace ndb
