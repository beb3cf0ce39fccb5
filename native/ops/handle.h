// An array as the C ABI holds it.
#pragma once

#include <atomic>
#include <new>

#include "ops/value.h"

namespace ndb {

struct Counted {
  std::atomic<int64_t> references{1};
};

}  // namespace ndb

struct ndb_array : ndb::Counted {
  // For a result. That of a tiny op takes no allocation of its own.
  static ndb_array* of(ndb::Array&& value) {
    static_assert(sizeof(ndb_array) <= ndb::Buffer::kRoomBytes);
    void* room = value.buffer.use_count() == 1 ? value.buffer->take_room() : nullptr;
    return new (room != nullptr ? room : ::operator new(sizeof(ndb_array)))
        ndb_array(std::move(value), room);
  }

  explicit ndb_array(const ndb::Array& value, bool exposes = false)
      : array(value), exposes(exposes) {
    if (exposes) array.buffer->expose();
  }
  ndb_array(const ndb_array&) = delete;
  ndb_array& operator=(const ndb_array&) = delete;
  ~ndb_array() {
    if (exposes) array.buffer->end_exposure();
  }

  void operator delete(ndb_array* handle, std::destroying_delete_t /*tag*/) {
    const bool in_buffer = handle->in_buffer_;
    // The buffer must outlive a handle that lies in it.
    const auto buffer = in_buffer ? std::move(handle->array.buffer) : nullptr;
    handle->~ndb_array();
    if (!in_buffer) ::operator delete(handle);
  }

  ndb::Value array;  // it never changes
  const bool exposes = false;

 private:
  ndb_array(ndb::Array&& value, const void* room)
      : array(std::move(value)), in_buffer_(room != nullptr) {}

  const bool in_buffer_ = false;
};
