#include "core/buffer.h"

#include <unwind.h>

#include <atomic>

#include "core/caller.h"
#include "core/live_bytes.h"

namespace ndb {
namespace {

std::atomic<uint64_t> last_epoch{0};
thread_local uint64_t current_epoch = 0;

// Linked statically, this library's unwinder is not the one that ends a thread, and it aborts in
// call_back's handler unless a walk of its own has already set up its tables.
[[maybe_unused]] const _Unwind_Reason_Code kUnwinderReady =
    _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);

}  // namespace

Buffer::Buffer(std::byte* data, int64_t bytes, Release release)
    : data_(data), bytes_(bytes), epoch_(current_epoch), release_(std::move(release)) {
  count_live_bytes(bytes_);
}

Buffer::Buffer(Release release)
    : borrowed_(true), epoch_(current_epoch), release_(std::move(release)) {}

Buffer::~Buffer() {
  count_live_bytes(-bytes_);
  if (release_) call_back(release_);
}

uint64_t Buffer::version() const {
  if (borrowed_ && !lender_left_) {
    bool can_write = true;
    if (lender_can_write_) call_back([&] { can_write = lender_can_write_(); });
    if (can_write) return kUnknown;
    lender_left_ = true;
  }
  return exposures_ > 0 ? kUnknown : writes_.load();
}

void Buffer::end_exposure() {
  count_write();
  --exposures_;
}

uint64_t mark_epoch() { return current_epoch = ++last_epoch; }

}  // namespace ndb
