// The lock on process-wide tables. It is held across fork, so a child never inherits one half
// changed by a thread that the child does not have. Hold it briefly, and call nothing that locks.
#pragma once

#include <pthread.h>

#include <mutex>

namespace ndb {

inline std::mutex process_mutex;

inline const int kProcessMutexForkHandlers = pthread_atfork(
    [] { process_mutex.lock(); }, [] { process_mutex.unlock(); }, [] { process_mutex.unlock(); });

}  // namespace ndb
