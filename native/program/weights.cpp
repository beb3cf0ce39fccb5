#include "program/weights.h"

#include "core/host_memory.h"
#include "core/process_lock.h"
#include "ops/snapshot.h"

namespace ndb {

// Threads that miss together each make it, and freezing then leaves them one copy.
template <class Make>
Array Weights::form(const std::string& name, const Make& make) {
  Array values;
  std::function<Array()> unpack;
  {
    const std::scoped_lock lock(process_mutex);
    if (const auto found = forms_.find(name); found != forms_.end()) return found->second;
    values = values_;
    unpack = unpack_;
  }
  if (unpack) values = unpack();
  require(values.buffer != nullptr, "a product's weights are used in a way that was not foreseen");
  Array made = make(values);
  const std::scoped_lock lock(process_mutex);
  forms_.emplace(name, made);
  return made;
}

Array Weights::plain() {
  return form("", [&](const Array& values) {
    const bool ready = values.buffer->frozen() && values.is_row_major();
    return ready ? values : freeze(copy_of(values, values.dtype));
  });
}

Array Weights::packed(const std::string& packing, const Op& op, const Attributes& attributes) {
  bool has_freed = false;
  Array result = form(packing, [&](const Array& values) {
    Backend& backend = backend_for(device_);
    Array made = freeze(backend.pack(op, attributes, values));
    if (auto unpack = prefers_forms_ ? backend.unpacker(attributes, type_, made) : nullptr) {
      Array spare;  // freed after the lock's release
      const std::scoped_lock lock(process_mutex);
      std::swap(values_, spare);
      std::swap(unpack_, unpack);
      has_freed = spare.buffer != nullptr;
    }
    return made;
  });
  // No run would reuse such blocks, so they would only add to the process's peak.
  if (has_freed) empty_cache();
  return result;
}

}  // namespace ndb
