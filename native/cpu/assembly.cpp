// Arrays made from nothing.
#include "core/thread_pool.h"
#include "cpu/drivers.h"

namespace ndb::cpu {

void iota(const Call& call) {
  auto* out = call.output.as<int64_t>();
  parallel_ranges(call.output.count(), 1,
                  [&](int64_t begin, int64_t end) { kernels().indexing.iota(out, begin, end); });
}

}  // namespace ndb::cpu
