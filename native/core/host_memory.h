// Host memory. Large blocks are reused through a bounded cache, because faulting in fresh pages
// costs more than most ops that would fill them.
#pragma once

#include <memory>

#include "core/buffer.h"

namespace ndb {

constexpr int64_t kAlignment = 64;

std::shared_ptr<Buffer> allocate_host(int64_t bytes);

// While one lives, what this thread allocates is soon freed, so any cached block that is large
// enough will do. Work on many shapes then shares a few blocks, and leaves none behind for each.
class Temporaries {
 public:
  Temporaries();
  Temporaries(const Temporaries&) = delete;
  Temporaries& operator=(const Temporaries&) = delete;
  ~Temporaries();

 private:
  bool outer_;
};

int64_t cached_bytes();
void empty_cache();

// The least recently freed blocks go back to the system until the cache fits.
void set_cache_limit(int64_t bytes);

// Memory for one task on this thread, valid until the thread's next call.
std::byte* thread_scratch(int64_t bytes);

}  // namespace ndb
