// An array as the C ABI holds it.
#pragma once

#include <atomic>

#include "ops/value.h"

namespace ndb {

struct Counted {
  std::atomic<int64_t> references{1};
};

}  // namespace ndb

struct ndb_array : ndb::Counted {
  explicit ndb_array(ndb::Array&& value) : array(std::move(value)) {}
  explicit ndb_array(const ndb::Array& value, bool exposes = false)
      : array(value), exposes(exposes) {
    if (exposes) array.buffer->expose();
  }
  ndb_array(const ndb_array&) = delete;
  ndb_array& operator=(const ndb_array&) = delete;
  ~ndb_array() {
    if (exposes) array.buffer->end_exposure();
  }

  const ndb::Value array;
  const bool exposes = false;
};
