// Working with sort keys.
#pragma once

#include "core/host_memory.h"
#include "cpu/kernels.h"

namespace ndb::cpu {

// Short lines become keys together, up to this many at a time. More would strain a small stack.
constexpr int64_t kBlockKeys = 1024;
// Sorting one key costs about this many additions.
constexpr int64_t kSortWork = 8;

// Working memory, which is on the stack if it is small.
template <class Key>
class KeyBuffer {
 public:
  explicit KeyBuffer(int64_t count)
      : heap_(count > kBlockKeys ? allocate_host(count * sizeof(Key)) : nullptr) {}

  Key* data() { return heap_ ? reinterpret_cast<Key*>(heap_->data()) : stack_.data(); }

 private:
  alignas(kAlignment) std::array<Key, kBlockKeys> stack_;
  std::shared_ptr<Buffer> heap_;
};

template <class Key>
const KeyKernels<Key>& key_kernels() {
  if constexpr (sizeof(Key) == 4) {
    return kernels().sorting.narrow;
  } else {
    return kernels().sorting.wide;
  }
}

}  // namespace ndb::cpu
