#include <malloc.h>

#include "capi/guard.h"
#include "core/host_memory.h"
#include "core/interrupts.h"
#include "core/live_bytes.h"
#include "core/thread_pool.h"
#include "cpu/fourier/plans.h"
#include "cpu/kernels.h"
#include "ops/eager.h"

using namespace ndb;

ndb_status ndb_runtime_describe(ndb_runtime_info* info) {
  return guarded([&] {
    // Bindings call this first. What is set up on first use is set up here, under a lock that a
    // child would otherwise inherit if it were forked just then.
    cast_op();
    cpu_backend();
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

ndb_status ndb_add_interrupt_check(bool (*check)()) {
  return guarded([&] {
    require(check != nullptr, "the check is NULL");
    add_interrupt_check(check);
  });
}

ndb_status ndb_mark_epoch(uint64_t* epoch) {
  return guarded([&] { required(epoch) = mark_epoch(); });
}

ndb_status ndb_device_count(int32_t* count) {
  return guarded([&] { required(count) = NDB_CUDA + gpu_count(); });
}

ndb_status ndb_device_wait(ndb_device device) {
  return guarded([&] {
    if (device != NDB_CPU) gpu_backend(device_numbered(device)).wait();
  });
}

ndb_status ndb_device_trim(ndb_device device) {
  return guarded([&] {
    if (device != NDB_CPU) return gpu_backend(device_numbered(device)).trim();
    cpu::fourier::drop_plans();
    empty_cache();
#ifdef __GLIBC__
    malloc_trim(0);  // the plans' tables were on the heap, which would keep their pages
#endif
  });
}

ndb_status ndb_allow_transfers(bool allowed) {
  return guarded([&] { allow_transfers(allowed); });
}
