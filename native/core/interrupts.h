// How the host stops a long loop: by Ctrl-C in Python, or Thread.interrupt in Java.
#pragma once

#include <cstdint>

namespace ndb {

// As ndb_add_interrupt_check.
void add_interrupt_check(bool (*check)());

// Fails with NDB_INTERRUPTED if a check says so. Each thread asks only a few times a second.
void check_interrupts();

// Loops report their work at least this often, as `work_of` counts it. Lower reads the clock more.
constexpr int64_t kWorkBetweenReports = 1 << 16;

// Fails if the call that this thread works for has been interrupted.
void report_loop_work(int64_t work);

}  // namespace ndb
