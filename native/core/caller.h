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
  explicit CallerScope(const ndb_caller* caller) : outer_(std::exchange(current_, caller)) {}
  CallerScope(const CallerScope&) = delete;
  CallerScope& operator=(const CallerScope&) = delete;
  ~CallerScope() { current_ = outer_; }

  // Python lets go of its lock here, which for a small op would cost as much as the op.
  static void before_long_work() {
    if (current_ != nullptr && current_->before_long_work != nullptr)
      current_->before_long_work(current_->context);
  }

 private:
  static constinit inline thread_local const ndb_caller* current_ = nullptr;
  const ndb_caller* outer_;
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
