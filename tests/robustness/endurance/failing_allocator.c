/* Preloaded, it refuses chosen allocations of the engine and its JNI shim, and nobody else's. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void* __libc_malloc(size_t bytes);

/* Negative for no limit. */
static atomic_long allowed = -1;
static atomic_bool refused;

/* Refuses every allocation after the next `count`. Tells whether any was since the last call. */
bool allow(long count) {
  allowed = count;
  return atomic_exchange(&refused, false);
}

bool Java_FailedAllocations_allow(void* env, void* kind, long count) { return allow(count); }

static bool is_refused(void* caller) {
  struct dl_find_object found;
  long left = allowed;
  if (left < 0 || _dl_find_object(caller, &found) != 0 ||
      !strstr(found.dlfo_link_map->l_name, "/libndbridge"))
    return false;
  while (left > 0 && !atomic_compare_exchange_weak(&allowed, &left, left - 1));
  if (left != 0) return false;
  errno = ENOMEM;
  return refused = true;
}

void* malloc(size_t bytes) {
  return is_refused(__builtin_return_address(0)) ? NULL : __libc_malloc(bytes);
}

void* mmap(void* at, size_t bytes, int protection, int flags, int file, off_t offset) {
  if (is_refused(__builtin_return_address(0))) return MAP_FAILED;
  return (void*)syscall(SYS_mmap, at, bytes, protection, flags, file, offset);
}
