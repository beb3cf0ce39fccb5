// Stages that each need the earlier ones, though not all at once. Threads take the stages in order,
// so while one finishes a stage, the others are already well into the next.
#pragma once

#include <atomic>
#include <thread>

#include "core/thread_pool.h"

namespace ndb::cpu::linalg {

class Pipeline {
 public:
  // Calls body(stage) until one gives false or throws, and says whether none did.
  template <class Body>
  bool run(int64_t stages, int64_t most_threads, const Body& body) {
    const auto take_stages = [&](int64_t /*thread*/) {
      for (int64_t stage = taken_++; stage < stages && !stopped_; stage = taken_++) {
        try {
          if (!body(stage)) stopped_ = true;
        } catch (...) {
          stopped_ = true;
          throw;
        }
      }
    };
    parallel_for(most_threads < 2 ? 1 : std::min<int64_t>(most_threads, thread_count()),
                 take_stages);
    return !stopped_;
  }

  // False if the work has stopped. An earlier stage always has a running thread, so this ends.
  bool wait_for(int64_t stage) const {
    for (int64_t turn = 0; ready_.load(std::memory_order_acquire) <= stage; ++turn) {
      if (stopped_) return false;
      if (turn > kTurnsAlone) std::this_thread::yield();
    }
    return true;
  }

  // Later stages may now use this one. It must have waited for the one before.
  void release(int64_t stage) { ready_.store(stage + 1, std::memory_order_release); }

 private:
  // After these, the awaited thread may well be waiting for this very core.
  static constexpr int64_t kTurnsAlone = 1 << 15;

  alignas(64) std::atomic<int64_t> taken_{0};
  alignas(64) std::atomic<int64_t> ready_{0};
  std::atomic<bool> stopped_{false};
};

}  // namespace ndb::cpu::linalg
