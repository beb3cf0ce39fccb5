#include "core/live_bytes.h"

#include <array>
#include <atomic>

namespace ndb {
namespace {

// A share outlives its thread, and the next thread goes on from its count.
struct alignas(64) Share {
  std::atomic<int64_t> bytes{0};
  std::atomic<bool> taken{false};
};

std::array<Share, 256> shares;
// For the threads that have none, among them any that is ending.
Share common;
constinit thread_local Share* own = nullptr;

struct Claim {
  Claim() {
    own = &common;
    for (Share& share : shares) {
      if (share.taken.load(std::memory_order_relaxed) || share.taken.exchange(true)) continue;
      own = &share;
      break;
    }
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() {
    own->taken = false;
    own = &common;
  }
};

[[gnu::noinline]] Share* claim() {
  const thread_local Claim claimed;
  return own;
}

}  // namespace

void count_live_bytes(int64_t change) {
  Share* share = own != nullptr ? own : claim();
  if (share == &common) {
    common.bytes.fetch_add(change, std::memory_order_relaxed);
  } else {
    share->bytes.store(share->bytes.load(std::memory_order_relaxed) + change,
                       std::memory_order_relaxed);
  }
}

int64_t live_bytes() {
  int64_t total = common.bytes;
  for (const Share& share : shares) total += share.bytes;
  // While other threads work, a release may be seen without its allocation.
  return total < 0 ? 0 : total;
}

}  // namespace ndb
