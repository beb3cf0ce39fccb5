// One pool for the process. The caller always works too, so a job never waits for a thread to wake.
#pragma once

#include <algorithm>
#include <cstdint>

namespace ndb {

constexpr int kMaxThreads = 1024;

// Those that work could be shared among, which inside a task is one.
int thread_count();
void set_thread_count(int64_t count);

struct Task {
  const void* body;
  void (*run)(const void* body, int64_t index);
};

// Runs the task for each index below `count`, and rethrows the first exception. While the pool
// serves another caller, or from inside a task, all of it runs on the calling thread.
void run_tasks(int64_t count, Task task);

bool is_pool_thread();

// For a task that may never end: whether another of its job has failed. Once a task has asked, the
// job's caller checks for interrupts while it waits.
bool should_abandon_task();

template <class Body>
void parallel_for(int64_t count, const Body& body) {
  run_tasks(count, {&body, [](const void* erased, int64_t index) {
                      (*static_cast<const Body*>(erased))(index);
                    }});
}

// About how many simple operations repay handing work to another thread. Lower spends the gain on
// synchronisation; higher leaves cores idle on mid-sized arrays.
constexpr int64_t kTaskWork = 16384;

// Where one of `shares` nearly equal shares of `count` items starts.
constexpr int64_t share_start(int64_t count, int64_t shares, int64_t share) {
  return share * (count / shares) + std::min(share, count % shares);
}

// Calls body(begin, end) over ranges that cover `count` items, each costing `work_per_item`.
template <class Body>
void parallel_ranges(int64_t count, int64_t work_per_item, const Body& body) {
  const int64_t least = std::max<int64_t>(kTaskWork / std::max<int64_t>(work_per_item, 1), 1);
  if (count < 2 * least) {
    if (count > 0) body(0, count);
    return;
  }
  // Long work has several ranges per thread, so that a thread that lost its core delays little.
  // Short work has one: its data is in that core's cache, and moving it costs more than waiting.
  const int64_t threads = thread_count();
  const int64_t each = std::clamp<int64_t>(count / least / threads / 8, 1, 16);
  const int64_t ranges = std::min(count / least, each * threads);
  // By value, since each pointer that another core follows into this stack is a cache miss.
  parallel_for(ranges, [count, ranges, body](int64_t range) {
    body(share_start(count, ranges, range), share_start(count, ranges, range + 1));
  });
}

}  // namespace ndb
