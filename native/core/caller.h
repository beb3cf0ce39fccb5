// Calls from the engine back to the language that called it.
#pragma once

#include <unistd.h>

#include <exception>
#include <utility>

#include "ndbridge.h"

namespace ndb {

// Makes a caller, or none, this thread's for a scope.
class CallerScope {
 public:
  explicit CallerScope(const ndb_caller* caller)
      : caller_(caller), outer_(std::exchange(current_, this)) {}
  CallerScope(const CallerScope&) = delete;
  CallerScope& operator=(const CallerScope&) = delete;
  ~CallerScope() { current_ = outer_; }

  // Python lets go of its lock here, which for a small op would cost as much as the op.
  static void before_long_work() {
    const ndb_caller* caller = current_ != nullptr ? current_->caller_ : nullptr;
    if (caller != nullptr && caller->before_long_work != nullptr)
      caller->before_long_work(caller->context);
  }

  // Enough small steps in one call are long work too.
  static void before_small_step() {
    if (current_ != nullptr && ++current_->steps_ % kManySteps == 0) before_long_work();
  }

 private:
  static constexpr unsigned kManySteps = 128;
  static constinit inline thread_local const CallerScope* current_ = nullptr;
  const ndb_caller* caller_;
  const CallerScope* outer_;
  mutable unsigned steps_ = 0;
};

// An exiting interpreter ends any thread that asks for its lock. That unwinds with no exception
// object, and would abort the process inside the engine, so the thread waits here instead.
template <class Callback>
void call_back(const Callback& callback) noexcept {
  try {
    callback();
  } catch (...) {
    while (!std::current_exception()) pause();
  }
}

}  // namespace ndb
