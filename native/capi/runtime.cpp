#include "capi/guard.h"
#include "core/host_memory.h"
#include "core/thread_pool.h"
#include "cpu/kernels.h"

using namespace ndb;

ndb_status ndb_runtime_describe(ndb_runtime_info* info) {
  return guarded([&] {
    required(info) = {cpu::kernels().isa, cpu::available_isas(), thread_count(), live_bytes(),
                      cached_bytes()};
  });
}

ndb_status ndb_set_threads(int64_t count) {
  return guarded([&] { set_thread_count(count); });
}

ndb_status ndb_set_cache_limit(int64_t bytes) {
  return guarded([&] { set_cache_limit(bytes); });
}

ndb_status ndb_mark_epoch(uint64_t* epoch) {
  return guarded([&] { required(epoch) = mark_epoch(); });
}
