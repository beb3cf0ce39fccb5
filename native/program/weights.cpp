#include "program/weights.h"

#include "core/process_lock.h"
#include "ops/snapshot.h"

namespace ndb {

// Threads that miss together each make it, and freezing then leaves them one copy.
template <class Make>
Array Weights::form(const std::string& name, const Make& make) {
  {
    const std::scoped_lock lock(process_mutex);
    if (const auto found = forms_.find(name); found != forms_.end()) return found->second;
  }
  require(values_.buffer != nullptr, "a product's weights are used in a way that was not foreseen");
  Array made = make();
  const std::scoped_lock lock(process_mutex);
  forms_.emplace(name, made);
  return made;
}

Array Weights::plain() {
  return form("", [&] {
    const bool ready = values_.buffer->frozen() && values_.is_row_major();
    return ready ? values_ : freeze(copy_of(values_, values_.dtype));
  });
}

Array Weights::packed(const std::string& packing, const Op& op, const Attributes& attributes) {
  return form(packing, [&] { return freeze(backend_for(device_).pack(op, attributes, values_)); });
}

}  // namespace ndb
