// What stands between every export and the engine.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "core/array.h"
#include "core/float_mode.h"
#include "ndbridge.h"
#include "ops/reads.h"

namespace ndb {

// Turns the exception being handled into this thread's status and message.
ndb_status record_failure() noexcept;

// Runs `body` in the default floating-point mode and lets nothing escape. A body that returns
// nothing gives a status; one that returns a pointer gives null on failure.
template <class Body>
auto guarded(const Body& body) noexcept {
  constexpr bool kGivesStatus = std::is_void_v<decltype(body())>;
  using Result = std::conditional_t<kGivesStatus, ndb_status, decltype(body())>;
  const DefaultFloatMode mode;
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

inline std::span<const std::byte> bytes_of(const void* data, int64_t count) {
  return span_of(static_cast<const std::byte*>(data), count);
}

inline std::string_view text_of(const char* text) { return &required(text); }

struct Counted {
  std::atomic<int64_t> references{1};
};

template <class Handle>
void retain(Handle* handle) noexcept {
  if (handle != nullptr) handle->references.fetch_add(1, std::memory_order_relaxed);
}

template <class Handle>
void release(Handle* handle) noexcept {
  if (handle != nullptr && handle->references.fetch_sub(1, std::memory_order_acq_rel) == 1)
    delete handle;
}

}  // namespace ndb

struct ndb_array : ndb::Counted {
  explicit ndb_array(ndb::Array value, bool exposes = false)
      : array(std::move(value)), exposes(exposes) {
    if (exposes) array.buffer->expose();
  }
  ndb_array(const ndb_array&) = delete;
  ndb_array& operator=(const ndb_array&) = delete;
  ~ndb_array() {
    if (exposes) array.buffer->end_exposure();
  }

  const ndb::Array array;
  const bool exposes;
};

namespace ndb {

// The array, for an export that reads its elements.
inline const Array& values_of(const ndb_array* handle) {
  Reads::note(required(handle).array);
  return handle->array;
}

std::vector<Array> arrays_of(const ndb_array* const* handles, int64_t count);

// Images are read, resized and prepared on the host.
Array host_pixels(const ndb_array* pixels);

// Makes a handle for each, or for none.
void hand_over(std::span<const Array> arrays, std::span<ndb_array*> handles);

ndb_type exported(const Type& type);

}  // namespace ndb
