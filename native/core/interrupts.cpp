#include "core/interrupts.h"

#include <atomic>
#include <chrono>

#include "core/caller.h"
#include "core/error.h"
#include "core/thread_pool.h"

namespace ndb {
namespace {

using Clock = std::chrono::steady_clock;

// Python's check waits for its lock, which a busy thread keeps for 5 ms. Longer is slow to react.
constexpr std::chrono::milliseconds kBetweenChecks{100};

// The list only grows, so reading it takes no lock.
struct Check {
  bool (*is_interrupted)();
  const Check* next;
};
std::atomic<const Check*> first_check{nullptr};

constinit thread_local int64_t unreported_work = 0;
constinit thread_local Clock::time_point last_checked;

[[noreturn]] void stop() { fail(NDB_INTERRUPTED, "the loop was interrupted"); }

}  // namespace

void add_interrupt_check(bool (*check)()) {
  for (const Check* known = first_check; known != nullptr; known = known->next) {
    if (known->is_interrupted == check) return;
  }
  auto* added = new Check{check, first_check};
  while (!first_check.compare_exchange_weak(added->next, added)) {
  }
}

void check_interrupts() {
  const Clock::time_point now = Clock::now();
  if (now - last_checked < kBetweenChecks) return;
  last_checked = now;
  for (const Check* check = first_check; check != nullptr; check = check->next) {
    bool interrupted = false;
    call_back([&] { interrupted = check->is_interrupted(); });
    if (interrupted) stop();
  }
}

void report_loop_work(int64_t work) {
  unreported_work += work;
  if (unreported_work < kWorkBetweenReports) return;
  unreported_work = 0;
  if (should_abandon_task()) stop();
  if (is_pool_thread()) return;
  CallerScope::before_long_work();
  check_interrupts();
}

}  // namespace ndb
