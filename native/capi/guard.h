// What stands between every export and the engine.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "core/array.h"
#include "core/caller.h"
#include "core/float_mode.h"
#include "core/pointers.h"
#include "ndbridge.h"
#include "ops/handle.h"
#include "ops/reads.h"

namespace ndb {

// Turns the exception being handled into this thread's status and message.
ndb_status record_failure() noexcept;

// Runs `body` and lets nothing escape. A body that returns nothing gives a status; one that returns
// a pointer gives null on failure.
template <class Body>
auto caught(const Body& body) noexcept {
  constexpr bool kGivesStatus = std::is_void_v<decltype(body())>;
  using Result = std::conditional_t<kGivesStatus, ndb_status, decltype(body())>;
  try {
    if constexpr (kGivesStatus) {
      body();
      return Result{NDB_OK};
    } else {
      return body();
    }
  } catch (...) {
    [[maybe_unused]] const ndb_status status = record_failure();
    if constexpr (kGivesStatus) {
      return status;
    } else {
      return Result{};
    }
  }
}

// The same in the default floating-point mode, as any export that may compute needs.
template <class Body>
auto guarded(const Body& body, const ndb_caller* caller = nullptr) noexcept {
  const DefaultFloatMode mode;
  const CallerScope scope(caller);
  return caught(body);
}

inline std::span<const std::byte> bytes_of(const void* data, int64_t count) {
  return span_of(static_cast<const std::byte*>(data), count);
}

inline std::string_view text_of(const char* text) { return &required(text); }

template <class Handle>
void retain(Handle* handle) noexcept {
  if (handle != nullptr) handle->references.fetch_add(1, std::memory_order_relaxed);
}

template <class Handle>
void release(Handle* handle) noexcept {
  if (handle == nullptr) return;
  // The only owner needs no atomic write.
  if (handle->references.load(std::memory_order_acquire) == 1 ||
      handle->references.fetch_sub(1, std::memory_order_acq_rel) == 1)
    delete handle;
}

// The array, for an export that reads its elements.
inline const Array& values_of(const ndb_array* handle) {
  Reads::note(required(handle).array);
  return handle->array;
}

Attributes attributes_of(const ndb_attribute* given, int64_t count);

std::vector<Array> arrays_of(const ndb_array* const* handles, int64_t count);

// Images are read, resized and prepared on the host.
Array host_pixels(const ndb_array* pixels);

// Makes a handle for each, or for none.
void hand_over(std::vector<Array> arrays, std::span<ndb_array*> handles);

ndb_type exported(const Type& type);

}  // namespace ndb
