#include "core/buffer.h"

#include <unwind.h>

#include <atomic>

#include "core/caller.h"

namespace ndb {
namespace {

std::atomic<int64_t> bytes_in_buffers{0};
std::atomic<uint64_t> last_epoch{0};
thread_local uint64_t current_epoch = 0;

// Linked statically, this library's unwinder is not the one that ends a thread, and it aborts in
// call_back's handler unless a walk of its own has already set up its tables.
[[maybe_unused]] const _Unwind_Reason_Code kUnwinderReady =
    _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);

}  // namespace

Buffer::Buffer(std::byte* data, int64_t bytes, Release release)
    : data_(data), bytes_(bytes), epoch_(current_epoch), release_(std::move(release)) {
  bytes_in_buffers.fetch_add(bytes_, std::memory_order_relaxed);
}

Buffer::Buffer(Release release)
    : borrowed_(true), epoch_(current_epoch), release_(std::move(release)) {}

Buffer::~Buffer() {
  bytes_in_buffers.fetch_sub(bytes_, std::memory_order_relaxed);
  if (release_) call_back(release_);
}

uint64_t Buffer::version() const {
  if (borrowed_ && !lender_left_) {
    if (!lender_can_write_ || lender_can_write_()) return kUnknown;
    lender_left_ = true;
  }
  return exposures_ > 0 ? kUnknown : writes_.load();
}

void Buffer::end_exposure() {
  count_write();
  --exposures_;
}

uint64_t mark_epoch() { return current_epoch = ++last_epoch; }

int64_t live_bytes() { return bytes_in_buffers.load(); }

}  // namespace ndb
