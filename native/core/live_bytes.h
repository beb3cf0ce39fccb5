// The count of bytes in buffers. Each thread keeps its own share, so a small op writes to no memory
// that other threads write to.
#pragma once

#include <cstdint>

namespace ndb {

void count_live_bytes(int64_t change);
int64_t live_bytes();

}  // namespace ndb
