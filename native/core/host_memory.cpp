#include "core/host_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstdlib>
#include <optional>
#include <vector>

#include "core/machine.h"
#include "core/process_lock.h"
#include "core/sanitizer.h"
#include "core/shape.h"

namespace ndb {
namespace {

// Below this malloc recycles memory by itself. Lower wastes pages; higher meets malloc's own mmap.
constexpr int64_t kSmallestMapped = int64_t{1} << 16;
// With room for a handle, a larger one would be too large for malloc's per-thread cache.
constexpr int64_t kLargestTiny = 128;
constexpr int64_t kHugePage = int64_t{1} << 21;
constexpr int64_t kLargestDefaultCache = int64_t{1} << 29;
// Keeps the search short.
constexpr size_t kMostCachedBlocks = 256;

const int64_t kPage = sysconf(_SC_PAGESIZE);

constinit thread_local bool wants_temporaries = false;

struct Block {
  std::byte* data;
  int64_t bytes;
  bool is_temporary = false;              // in its last use
  const void* user = &wants_temporaries;  // stands for that use's thread
};

// Eight sizes per doubling: similar requests share blocks, and at most an eighth goes unused.
int64_t size_class(int64_t bytes) {
  const auto doubling = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)));
  return round_up(bytes, std::max(kPage, std::min(doubling / 8, 32 * kHugePage)));
}

std::byte* map(int64_t bytes) {
  // Huge pages need an aligned address, so map one more and trim.
  const int64_t slack = bytes >= kHugePage ? kHugePage : 0;
  void* mapped =
      mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  auto* data = static_cast<std::byte*>(mapped);
  if (slack == 0) return data;
  const auto address = reinterpret_cast<intptr_t>(data);
  const int64_t head = round_up(address, kHugePage) - address;
  if (head > 0) munmap(data, head);
  munmap(data + head + bytes, slack - head);
#ifdef MADV_HUGEPAGE
  madvise(data + head, bytes, MADV_HUGEPAGE);
#endif
  return data + head;
}

// Keeps its pages where the system can, which spares their faults. Null if it is gone.
std::byte* grown(const Block& block, [[maybe_unused]] int64_t bytes) {
#ifdef MREMAP_MAYMOVE
  // A block that gains huge pages needs a new, aligned address.
  if (block.bytes >= kHugePage || bytes < kHugePage) {
    void* moved = mremap(block.data, block.bytes, bytes, MREMAP_MAYMOVE);
    if (moved != MAP_FAILED) return static_cast<std::byte*>(moved);
  }
#endif
  munmap(block.data, block.bytes);
  return nullptr;
}

class BlockCache {
 public:
  BlockCache() { blocks_.reserve(kMostCachedBlocks + 1); }

  std::byte* take(int64_t bytes) {
    const std::scoped_lock lock(process_mutex);
    const auto found = std::find_if(blocks_.rbegin(), blocks_.rend(),
                                    [&](const Block& block) { return block.bytes == bytes; });
    if (found == blocks_.rend()) return nullptr;
    std::byte* data = found->data;
    blocks_.erase(std::next(found).base());
    total_ -= bytes;
    return data;
  }

  // The smallest block that is large enough, or else the largest temporary, which may grow. Those
  // that this thread used come first, since another core's cache is slow to give one up.
  std::optional<Block> take_temporary(int64_t bytes) {
    const auto misfit = [&](const Block& block) {
      return block.bytes >= bytes
                 ? std::pair(block.user == &wants_temporaries ? -1 : 0, block.bytes)
                 : std::pair(block.is_temporary ? 1 : 2, -block.bytes);
    };
    const std::scoped_lock lock(process_mutex);
    const auto found = std::ranges::min_element(blocks_.rbegin(), blocks_.rend(), {}, misfit);
    if (found == blocks_.rend() || misfit(*found).first == 2) return std::nullopt;
    const Block block = *found;
    blocks_.erase(std::next(found).base());
    total_ -= block.bytes;
    return block;
  }

  void give(Block block) {
    std::unique_lock lock(process_mutex);
    if (block.bytes > limit_ || blocks_.size() == blocks_.capacity()) {
      lock.unlock();
      munmap(block.data, block.bytes);
      return;
    }
    blocks_.push_back(block);
    total_ += block.bytes;
    shrink(lock, limit_);
  }

  void clear() {
    std::unique_lock lock(process_mutex);
    shrink(lock, 0);
  }

  void set_limit(int64_t bytes) {
    std::unique_lock lock(process_mutex);
    limit_ = bytes;
    shrink(lock, bytes);
  }

  int64_t total() const {
    const std::scoped_lock lock(process_mutex);
    return total_;
  }

 private:
  void shrink(std::unique_lock<std::mutex>& lock, int64_t bytes) {
    while (total_ > bytes || blocks_.size() > kMostCachedBlocks) {
      const Block oldest = blocks_.front();
      blocks_.erase(blocks_.begin());
      total_ -= oldest.bytes;
      lock.unlock();
      munmap(oldest.data, oldest.bytes);
      lock.lock();
    }
  }

  std::vector<Block> blocks_;  // oldest first
  int64_t total_ = 0;
  int64_t limit_ = std::min(kLargestDefaultCache, usable_memory() / 8);
};

// Never destroyed: other threads may still free arrays while the process exits.
BlockCache* const cache = new BlockCache;

[[noreturn]] void fail_to_allocate(int64_t bytes) {
  fail(NDB_OUT_OF_MEMORY, "cannot allocate ", bytes, " bytes");
}

std::byte* aligned(void* memory) {
  const auto address = reinterpret_cast<intptr_t>(memory);
  return static_cast<std::byte*>(memory) + (round_up(address, kAlignment) - address);
}

template <class Release>
std::shared_ptr<Buffer> owning(std::byte* data, int64_t bytes, const Release& release) {
  try {
    return std::make_shared<Buffer>(data, bytes, release);
  } catch (const std::bad_alloc&) {
    release();
    throw;
  }
}

// The cache may hold the very memory that the system lacks.
template <class Allocate>
auto* insisting(int64_t bytes, const Allocate& allocate) {
  if (auto* memory = allocate()) return memory;
  cache->clear();
  if (auto* memory = allocate()) return memory;
  fail_to_allocate(bytes);
}

// Puts a small buffer's elements behind the buffer itself, so that one allocation serves both.
template <class T>
struct WithElements {
  using value_type = T;

  WithElements(int64_t bytes, std::byte** elements) : bytes(bytes), elements(elements) {}
  template <class Other>
  explicit WithElements(const WithElements<Other>& other)
      : WithElements(other.bytes, other.elements) {}

  T* allocate(size_t count) const {
    // Aligned by hand, because aligned_alloc bypasses malloc's per-thread cache.
    const size_t total = count * sizeof(T) + kAlignment + bytes;
    T* memory = static_cast<T*>(insisting(bytes, [&] { return std::malloc(total); }));
    *elements = aligned(memory + count);
    return memory;
  }
  void deallocate(T* memory, size_t /*count*/) const { std::free(memory); }
  bool operator==(const WithElements&) const = default;

  int64_t bytes;
  std::byte** elements;
};

// Rounding up would hide an overrun from the sanitizer, and reuse would hide a dangling pointer.
[[maybe_unused]] std::shared_ptr<Buffer> allocate_exactly(int64_t bytes) {
  void* memory = nullptr;
  if (bytes > usable_memory() || posix_memalign(&memory, kAlignment, bytes) != 0)
    fail_to_allocate(bytes);
  return owning(aligned(memory), bytes, [memory] { std::free(memory); });
}

}  // namespace

std::shared_ptr<Buffer> allocate_host(int64_t bytes) {
  if constexpr (kAddressSanitizer) return allocate_exactly(bytes);
  if (bytes < kSmallestMapped) {
    std::byte* data = nullptr;  // set by the allocator before the constructor reads it
    const bool is_tiny = bytes <= kLargestTiny;
    const WithElements<Buffer> allocator(is_tiny ? kLargestTiny + Buffer::kRoomBytes : bytes,
                                         &data);
    auto buffer = std::allocate_shared<Buffer>(allocator, data, bytes, nullptr);
    if (is_tiny) buffer->offer_room(data + kLargestTiny);
    return buffer;
  }
  // The system might promise such a block, and then kill the process for touching it.
  if (bytes > usable_memory()) fail_to_allocate(bytes);
  Block block{nullptr, size_class(bytes), wants_temporaries};
  if (!block.is_temporary) {
    block.data = cache->take(block.bytes);
  } else if (const std::optional<Block> spare = cache->take_temporary(block.bytes)) {
    block.data = spare->bytes < block.bytes ? grown(*spare, block.bytes) : spare->data;
    block.bytes = std::max(block.bytes, spare->bytes);
  }
  if (block.data == nullptr) block.data = insisting(bytes, [&] { return map(block.bytes); });
  return owning(block.data, bytes, [block] { cache->give(block); });
}

Temporaries::Temporaries() : outer_(std::exchange(wants_temporaries, true)) {}

Temporaries::~Temporaries() { wants_temporaries = outer_; }

int64_t cached_bytes() { return cache->total(); }

void empty_cache() { cache->clear(); }

void set_cache_limit(int64_t bytes) {
  require(bytes >= 0, "the cache limit cannot be negative, got ", bytes);
  cache->set_limit(bytes);
}

std::byte* thread_scratch(int64_t bytes) {
  thread_local std::vector<std::byte> scratch;
  if (std::ssize(scratch) < bytes + kAlignment) scratch.assign(bytes + kAlignment, std::byte{});
  poison(scratch.data(), std::ssize(scratch));
  unpoison(aligned(scratch.data()), bytes);
  return aligned(scratch.data());
}

}  // namespace ndb
