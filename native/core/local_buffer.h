// Host memory for one scope. A little of it lies on the stack, and costs no allocation.
#pragma once

#include <array>

#include "core/host_memory.h"
#include "core/sanitizer.h"

namespace ndb {

class LocalBuffer {
 public:
  explicit LocalBuffer(int64_t bytes) {
    // The sanitizer sees an overrun only at the end of an allocation.
    if (bytes > kStackBytes || kAddressSanitizer) heap_ = allocate_host(bytes);
  }
  LocalBuffer(const LocalBuffer&) = delete;
  LocalBuffer& operator=(const LocalBuffer&) = delete;

  std::byte* data() { return heap_ ? heap_->data() : stack_.data(); }

 private:
  // Lower allocates for less work; higher presses on a small thread's stack.
  static constexpr int64_t kStackBytes = 4096;

  alignas(kAlignment) std::array<std::byte, kStackBytes> stack_;
  std::shared_ptr<Buffer> heap_;
};

}  // namespace ndb
